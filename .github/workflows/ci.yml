name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # .ci/run needs root, and Debian's chromium is an ordinary package where Ubuntu's is a snap.
    container:
      image: buildpack-deps:trixie
      # An init process reaps the peers that tests kill.
      options: --init --shm-size=1g
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      # Another user owns the checkout, and go build asks git for the version.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
