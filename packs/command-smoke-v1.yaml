version: "1"
id: command-smoke-v1
revision: "1"
name: Command smoke test
description: Runs one Python script on the host, then checks the file that it wrote.
allow_commands: true
tasks:
  - id: write-timetable
    category: smoke
    lane: pi-coding
    privacy_class: public
    fixture: fixtures/timetable.py
    prompt: Write the day's departures to departures.txt.
    timeout_seconds: 20
    command: [python3, timetable.py]
    verifier:
      argv: [cat, departures.txt]
      stdout_contains: "18:30"
configurations:
  - id: host-command
    provider: local
    model: timetable-script
    adapter: command
    harness: { name: proctor, version: "1", sdk: command }
