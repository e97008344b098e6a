# The image is a placeholder. `run-daytona-parity --image` puts yours in its place.
version: "1"
id: daytona-provider-parity-v1
revision: "1"
name: One model by two routes, on Daytona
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
  - id: anthropic-direct
    provider: anthropic
    model: claude-sonnet-4-6
    adapter: harbor
    environment_type: daytona
    environment_policy: &policy
      image: registry.invalid/proctor-daytona-runtime@sha256:0000000000000000000000000000000000000000000000000000000000000000
      cpus: 2
      memory_mb: 4096
      storage_mb: 8192
      max_lifetime_minutes: 60
      network_mode: allowlist
      allowed_hosts: [api.anthropic.com]
      secret_refs:
        ANTHROPIC_API_KEY: ref:mogil-anthropic-smoke
    options:
      sandbox:
        secret_hosts: { mogil-anthropic-smoke: api.anthropic.com }
    harness: &harness { name: proctor-pi, version: "1", sdk: pi-0.80.6 }
  - id: openrouter-routed
    provider: openrouter
    model: anthropic/claude-sonnet-4.6
    adapter: harbor
    environment_type: daytona
    environment_policy:
      <<: *policy
      allowed_hosts: [openrouter.ai]
      secret_refs:
        OPENROUTER_API_KEY: ref:mogil-openrouter-parity
    options:
      sandbox:
        secret_hosts: { mogil-openrouter-parity: openrouter.ai }
    harness: *harness
