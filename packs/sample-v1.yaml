version: "1"
id: sample-v1
revision: "1"
name: Sample
description: One text task and one coding task, answered by the mock. It needs no key and no Docker.
tasks:
  - id: answer-complaint
    category: customer-reply
    lane: hermes-text
    privacy_class: public
    fixture: fixtures/complaint.txt
    prompt: List what this passenger is owed, then write a reply of at most five sentences.
  - id: explain-fare-bug
    category: code-review
    lane: pi-coding
    privacy_class: public
    fixture: fixtures/ferry
    prompt: One test fails. Name the line at fault and the smallest change that repairs it.
configurations:
  - id: mock
    provider: local
    model: mock
    adapter: mock
    harness: { name: proctor, version: "1", sdk: mock }
