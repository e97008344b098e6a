version: "1"
id: pi-activation-v1
revision: "1"
name: Pi in Docker
description: Three small repairs with hidden verifiers. It needs Docker and ANTHROPIC_API_KEY.
allow_agents: true
tasks:
  - id: correct-calculator
    category: bug-fix
    lane: pi-coding
    privacy_class: public
    fixture: fixtures/coding/calculator
    prompt: evaluate in calculator.py gets subtraction and division wrong. Make it do what its docstring says.
    timeout_seconds: 180
    verifier: &hidden
      argv: [python, /tests/hidden_verify.py, /workspace]
      timeout_seconds: 30
      stdout_contains: passed
  - id: normalize-slugs
    category: bug-fix
    lane: pi-coding
    privacy_class: public
    fixture: fixtures/coding/slugs
    prompt: slug in slugs.py handles only the simplest titles. Make it do what its docstring says.
    timeout_seconds: 180
    verifier: *hidden
  - id: aggregate-inventory
    category: bug-fix
    lane: pi-coding
    privacy_class: public
    fixture: fixtures/coding/inventory
    prompt: stock_levels in inventory.py reports wrong amounts. Make it do what its docstring says.
    timeout_seconds: 180
    verifier: *hidden
configurations:
  - id: pi-sonnet
    provider: anthropic
    model: claude-sonnet-4-6
    adapter: harbor
    environment_type: docker
    harness: { name: proctor-pi, version: "1", sdk: pi-0.80.6 }
