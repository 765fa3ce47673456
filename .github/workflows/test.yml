name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-26, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: rustup update stable
      - if: runner.os != 'Windows'
        run: scripts/test
      # scripts/test expects the layout of a Unix environment.
      - if: runner.os == 'Windows'
        run: |
          cargo test --locked
          python -m pip install . --requirement python/tests/requirements.txt
          python -m pytest python/tests/test_{conventions,data,onnx,training}.py
