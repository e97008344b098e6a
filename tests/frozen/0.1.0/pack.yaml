version: 1
id: mocked
revision: 1
name: Mocked
tasks:
  - { id: greet, category: text, lane: hermes-text, prompt: Say hello. }
configurations:
  - { id: mock, provider: mock, model: mock, adapter: mock, harness: { name: mock, version: 1 } }
