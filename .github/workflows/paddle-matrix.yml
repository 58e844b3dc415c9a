# Plans the matrix, fans it out, merges the results, and gates on the sign-off.
# Repository variables:
#   PADDLE_MATRIX_CELLS    patterns, with spaces between them (default: matrix)
#   PADDLE_MATRIX_DEVICES  devices for which you have runners, as in "cuda,xpu" (default: none)
#   PADDLE_MATRIX_POLICY   the sign-off policy (default: cpu)
name: Paddle matrix

on:
  push:
    branches: ["main"]
    tags: ["**"]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PADDLE_MATRIX_SOURCE: "."
  # What the jobs write and upload. It is new in each run, so it holds no file of yours.
  OUT: .paddle-matrix/ci-${{ github.run_id }}
  # A pull request runs the matrix's quick plan, if it has one. The nightly meets new dependencies.
  QUICK: ${{ github.event_name == 'pull_request' && 'yes' || '' }}
  REFRESH: ${{ github.event_name == 'schedule' && 'yes' || '' }}

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      cells: ${{ steps.plan.outputs.cells }}
      exchange_cells: ${{ steps.plan.outputs.exchange_cells }}
      exchange_matrix: ${{ steps.plan.outputs.exchange_matrix }}
      write_matrix: ${{ steps.plan.outputs.write_matrix }}
      census_matrix: ${{ steps.plan.outputs.census_matrix }}
      census_cells: ${{ steps.plan.outputs.census_cells }}
      check_matrix: ${{ steps.plan.outputs.check_matrix }}
      check_cells: ${{ steps.plan.outputs.check_cells }}
    env:
      CELLS: ${{ vars.PADDLE_MATRIX_CELLS || 'matrix' }}
      # This spares your own runners, but a fork can edit it out. What protects them is in Settings >
      # Actions > General: "Require approval for all external contributors".
      DEVICES: ${{ !github.event.pull_request.head.repo.fork && vars.PADDLE_MATRIX_DEVICES || '' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - run: python -m pip install "$PADDLE_MATRIX_SOURCE"
      - id: plan
        run: >-
          paddle-matrix plan --ci github "$CELLS" --hosted-only --enable "$DEVICES"
          ${QUICK:+--quick} --outputs >> "$GITHUB_OUTPUT"

  run:
    name: run ${{ matrix.name }}
    needs: plan
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      CELLS: ${{ matrix.cells }}
      PYTHONS: ${{ matrix.pythons }}
      PLAN: ${{ needs.plan.outputs.cells }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - run: python -m pip install "$PADDLE_MATRIX_SOURCE"
      - run: for python in $PYTHONS; do uv python install "$python"; done
      # Your own runners keep their environments on disk, and those would overrun the cache's quota.
      - uses: actions/cache@v5
        if: runner.environment == 'github-hosted'
        with:
          path: ~/.cache/paddle-matrix/envs
          key: ${{ matrix.cache_key }}-${{ runner.arch }}-${{ steps.python.outputs.python-version }}
      - run: >-
          paddle-matrix run "$CELLS" ${QUICK:+--quick} ${REFRESH:+--refresh}
          --plan "$PLAN" --results "$OUT/results" -j 2
      # Each attempt keeps its own results, so a test that passes only on a re-run shows as flaky.
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-run-${{ matrix.name }}-${{ github.run_attempt }}
          path: ${{ env.OUT }}/results/
          include-hidden-files: true
      - name: Keep the project's own packages out of the cache
        if: runner.environment == 'github-hosted'
        run: find ~/.cache/paddle-matrix/envs -maxdepth 2 -name projects -exec rm -rf {} + || true

  # The next five run only if the matrix asks for them. Here, what your tests save stays on the runner.
  exchange:
    name: exchange ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.exchange_matrix != ''
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.exchange_matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      CELLS: ${{ matrix.cells }}
      PYTHONS: ${{ matrix.pythons }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - run: python -m pip install "$PADDLE_MATRIX_SOURCE"
      - run: for python in $PYTHONS; do uv python install "$python"; done
      - uses: actions/cache@v5
        if: runner.environment == 'github-hosted'
        with:
          path: ~/.cache/paddle-matrix/envs
          key: ${{ matrix.cache_key }}-${{ runner.arch }}-${{ steps.python.outputs.python-version }}
      - run: >-
          paddle-matrix exchange "$CELLS" ${QUICK:+--quick} ${REFRESH:+--refresh}
          --results "$OUT/results" -j 2
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-exchange-${{ matrix.name }}-${{ github.run_attempt }}
          path: ${{ env.OUT }}/results/
          include-hidden-files: true
      - name: Keep the project's own packages out of the cache
        if: runner.environment == 'github-hosted'
        run: find ~/.cache/paddle-matrix/envs -maxdepth 2 -name projects -exec rm -rf {} + || true

  write:
    name: write ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.write_matrix != ''
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.write_matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      CELLS: ${{ matrix.cells }}
      PYTHONS: ${{ matrix.pythons }}
      PLAN: ${{ needs.plan.outputs.cells }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - run: python -m pip install "$PADDLE_MATRIX_SOURCE"
      - run: for python in $PYTHONS; do uv python install "$python"; done
      - uses: actions/cache@v5
        if: runner.environment == 'github-hosted'
        with:
          path: ~/.cache/paddle-matrix/envs
          key: ${{ matrix.cache_key }}-${{ runner.arch }}-${{ steps.python.outputs.python-version }}
      - run: >-
          paddle-matrix exchange "$CELLS" ${QUICK:+--quick} ${REFRESH:+--refresh}
          --archive "$OUT/models" --write-only
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: models-${{ matrix.name }}
          path: ${{ env.OUT }}/models/
          include-hidden-files: true
          overwrite: true
      - name: Keep the project's own packages out of the cache
        if: runner.environment == 'github-hosted'
        run: find ~/.cache/paddle-matrix/envs -maxdepth 2 -name projects -exec rm -rf {} + || true

  read:
    name: read ${{ matrix.name }}
    needs: [plan, write]
    if: ${{ !cancelled() && needs.plan.outputs.write_matrix != '' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.write_matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      CELLS: ${{ matrix.cells }}
      PYTHONS: ${{ matrix.pythons }}
      PLAN: ${{ needs.plan.outputs.cells }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - run: python -m pip install "$PADDLE_MATRIX_SOURCE"
      - run: for python in $PYTHONS; do uv python install "$python"; done
      - uses: actions/cache@v5
        if: runner.environment == 'github-hosted'
        with:
          path: ~/.cache/paddle-matrix/envs
          key: ${{ matrix.cache_key }}-${{ runner.arch }}-${{ steps.python.outputs.python-version }}
      - uses: actions/download-artifact@v7
        with:
          pattern: models-*
          path: ${{ env.OUT }}/models
          merge-multiple: true
      - run: >-
          paddle-matrix exchange "$CELLS" ${QUICK:+--quick} ${REFRESH:+--refresh}
          --plan "$PLAN" --results "$OUT/results" --archive "$OUT/models" --read-only -j 2
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-read-${{ matrix.name }}-${{ github.run_attempt }}
          path: ${{ env.OUT }}/results/
          include-hidden-files: true
      - name: Keep the project's own packages out of the cache
        if: runner.environment == 'github-hosted'
        run: find ~/.cache/paddle-matrix/envs -maxdepth 2 -name projects -exec rm -rf {} + || true

  census:
    name: census ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.census_cells != ''
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.census_matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      CELLS: ${{ matrix.cells }}
      PYTHONS: ${{ matrix.pythons }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - run: python -m pip install "$PADDLE_MATRIX_SOURCE"
      - run: for python in $PYTHONS; do uv python install "$python"; done
      - uses: actions/cache@v5
        if: runner.environment == 'github-hosted'
        with:
          path: ~/.cache/paddle-matrix/envs
          key: ${{ matrix.cache_key }}-${{ runner.arch }}-${{ steps.python.outputs.python-version }}
      - run: paddle-matrix census "$CELLS" ${REFRESH:+--refresh} --results "$OUT/results" -j 2
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-census-${{ matrix.name }}-${{ github.run_attempt }}
          path: ${{ env.OUT }}/results/
          include-hidden-files: true
      - name: Keep the project's own packages out of the cache
        if: runner.environment == 'github-hosted'
        run: find ~/.cache/paddle-matrix/envs -maxdepth 2 -name projects -exec rm -rf {} + || true

  check:
    name: check ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.check_cells != ''
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.check_matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      PYTHONS: ${{ matrix.pythons }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          lfs: true
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - run: python -m pip install "$PADDLE_MATRIX_SOURCE"
      - run: for python in $PYTHONS; do uv python install "$python"; done
      - uses: actions/cache@v5
        if: runner.environment == 'github-hosted'
        with:
          path: ~/.cache/paddle-matrix/envs
          key: ${{ matrix.cache_key }}-${{ runner.arch }}-${{ steps.python.outputs.python-version }}
      - run: paddle-matrix check --results "$OUT/results" -j 2
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-check-${{ matrix.name }}-${{ github.run_attempt }}
          path: ${{ env.OUT }}/results/
          include-hidden-files: true
      - name: Keep the project's own packages out of the cache
        if: runner.environment == 'github-hosted'
        run: find ~/.cache/paddle-matrix/envs -maxdepth 2 -name projects -exec rm -rf {} + || true

  # Make this the required check. It always runs, since a skipped job counts as a success.
  report:
    needs: [plan, run, exchange, read, census, check]
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      PLAN: ${{ needs.plan.outputs.cells }}
      EXCHANGE_PLAN: ${{ needs.plan.outputs.exchange_cells }}
      CENSUS_PLAN: ${{ needs.plan.outputs.census_cells }}
      CHECK_PLAN: ${{ needs.plan.outputs.check_cells }}
      POLICY: ${{ vars.PADDLE_MATRIX_POLICY || 'cpu' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # Sign-off holds the results of `check` against the models' hashes.
          lfs: ${{ needs.plan.outputs.check_cells != '' }}
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.11"
      - run: python -m pip install "$PADDLE_MATRIX_SOURCE"
      # "Re-run all jobs" hides the artifacts of earlier attempts, so their results come this way.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ env.OUT }}/results
          key: paddle-matrix-results-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: paddle-matrix-results-${{ github.run_id }}-
      - uses: actions/download-artifact@v7
        with:
          pattern: results-*
          path: ${{ env.OUT }}/results
      # A grid for each earlier run on the default branch. Other branches only read it.
      - uses: actions/cache/restore@v5
        with:
          path: .paddle-matrix/history
          key: paddle-matrix-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: paddle-matrix-history-
      - name: Merge
        run: |
          history=.paddle-matrix/history
          plans=(--plan "$PLAN" --plan-exchange "$EXCHANGE_PLAN" --plan-census "$CENSUS_PLAN")
          plans+=(--plan-check "$CHECK_PLAN")
          mkdir -p "$history"
          last=$(find "$history" -name '*.json' | sort | tail -n 1)
          if [ -n "$last" ]; then plans+=(--baseline "$last"); fi
          grid() { paddle-matrix grid "$OUT/results" "${plans[@]}" "$@"; }
          grid -o "$OUT/report/grid.html" || true
          grid -o "$OUT/report/grid.svg" || true
          grid --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          grid --format github || true
          grid -o "$history/$(date -u +%Y%m%dT%H%M%SZ).json" || true
          find "$history" -name '*.json' | sort | head -n -100 | xargs rm -f
          paddle-matrix history "$history" -o "$OUT/report/history.html" || true
          paddle-matrix history "$history" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          cp -r "$history" "$OUT/report/"
          grid
      - uses: actions/cache/save@v5
        # A scheduled run is always on the default branch, though its event does not name that.
        if: >-
          !cancelled() && (github.event_name == 'schedule' ||
          github.ref == format('refs/heads/{0}', github.event.repository.default_branch))
        with:
          path: .paddle-matrix/history
          key: paddle-matrix-history-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Sign off
        if: always()
        run: >-
          paddle-matrix signoff "$OUT/results" ${QUICK:+--quick} --policy "$POLICY"
          -o "$OUT/report/signoff"
      - uses: actions/cache/save@v5
        if: failure()
        with:
          path: ${{ env.OUT }}/results
          key: paddle-matrix-results-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: report
          path: ${{ env.OUT }}/report/
          include-hidden-files: true
          overwrite: true
