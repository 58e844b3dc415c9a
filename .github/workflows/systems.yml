# The newest release's CPU cells on Windows and macOS. `paddle-matrix init` does not write this file.
name: Other systems

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "47 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  RESULTS: .paddle-matrix/ci-${{ github.run_id }}/results

defaults:
  run:
    shell: bash

jobs:
  run:
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-latest, macos-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install .
      - run: paddle-matrix doctor pir-cpu legacy-cpu
      - run: paddle-matrix run pir-cpu legacy-cpu --results "$RESULTS" -j 2
      - run: python -m pip install nox && nox -s windows
        if: ${{ !cancelled() && runner.os == 'Windows' }}
      - run: paddle-matrix grid "$RESULTS" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
        if: always()
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-${{ matrix.runner }}-${{ github.run_attempt }}
          path: ${{ env.RESULTS }}/
          include-hidden-files: true
