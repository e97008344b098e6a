name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # .ci/run installs Debian's packages and starts a Docker engine of its own, which needs a privileged container.
    container:
      image: node:20-bookworm
      options: --privileged --volume /var/tmp
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
