# Builds the command and the wheel for each platform. A tag also gets a draft release that holds them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-26, target: aarch64-apple-darwin }
          - { runner: macos-26-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Build the command
        if: runner.os != 'Linux'
        run: |
          rustup update stable
          cargo install --locked --path . --root command
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          # The manylinux container's old glibc lets the command run on more systems too.
          before-script-linux: cargo install --locked --path . --root command
          args: --release --locked --target-dir target/wheel --out wheels
      - name: Test the command
        run: |
          command/bin/perc train digits --output "$RUNNER_TEMP/digits.safetensors"
          mkdir dist staged
          cp command/bin/perc* README.md LICENSE-* staged
          tar -czf "dist/perc-$TARGET.tar.gz" -C staged .
      - name: Test the wheel
        run: |
          cp wheels/*.whl dist
          python -m pip install wheels/*.whl pandas polars pytest
          python -m pytest python/tests/test_conventions.py python/tests/test_data.py python/tests/test_training.py
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
