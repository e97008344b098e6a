# Copy this pack and fill in the three values marked "change-me".
# It runs the Pi on your PATH, on your machine and without isolation.
version: "1"
id: pi-template-v1
revision: "1"
name: Host Pi template
allow_agents: true
tasks:
  - id: repair-child-fare
    category: bug-fix
    lane: pi-coding
    privacy_class: public
    fixture: fixtures/ferry
    prompt: In ferry/fares.py, passengers under 16 should pay half, but those aged 15 pay in full. Repair it.
    timeout_seconds: 180
    verifier:
      argv: [python3, ferry/verify.py, ferry]
      timeout_seconds: 20
      stdout_contains: passed
configurations:
  - id: host-pi
    provider: change-me
    model: change-me
    adapter: pi
    harness: { name: pi, version: change-me }
