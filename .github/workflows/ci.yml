name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

# rust-toolchain.toml names the compiler, which the runners' rustup installs.
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Allow unprivileged namespaces, which Ubuntu forbids
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install
      - run: cargo xtask test --no-fail-fast
      # Windows has no confinement of its own, and its runners have no Linux containers.
      - name: Try each way out of the confinement
        if: ${{ !cancelled() && runner.os != 'Windows' }}
        run: cargo run --locked --package hive-cli -- doctor --self-test | tee -a "$GITHUB_STEP_SUMMARY"

  docker:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install
      - run: docker build --tag hive-runtime - <crates/hive-exec/Containerfile
      - name: Try each way out of a container
        run: |
          cargo run --locked --package hive-cli -- doctor --self-test --level sandbox --backend docker |
            tee -a "$GITHUB_STEP_SUMMARY"

  packages:
    if: github.event_name != 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, since a program needs a C library as new as the one it was built with.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install
      - name: Build the archive
        run: cargo xtask dist
      - name: Build the wheel
        run: python -m pip wheel ./crates/hive-python --no-deps --wheel-dir target/dist
      - name: Build the npm package
        run: npm pack ./crates/hive-node --pack-destination target/dist
      - uses: actions/upload-artifact@v4
        with:
          name: hive-${{ matrix.os }}
          if-no-files-found: error
          path: |
            target/dist/*.tar.gz
            target/dist/*.whl
            target/dist/*.tgz
