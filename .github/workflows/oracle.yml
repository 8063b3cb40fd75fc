name: Oracle

on:
  schedule:
    - cron: "41 4 * * 3"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: oracle
  cancel-in-progress: true

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    defaults:
      run:
        shell: bash # with pipefail, so that tee hides no failure
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # No constraints file here: the point is to meet the newest transformers.
      - name: Install the newest transformers
        run: |
          python3 -m venv "$RUNNER_TEMP/oracle"
          "$RUNNER_TEMP/oracle/bin/pip" install --quiet --no-cache-dir --editable '.[oracle]'
          echo "$RUNNER_TEMP/oracle/bin" >> "$GITHUB_PATH"
      - name: Compare counts and caches, and list the types we lack
        id: counts
        run: python -m scripts.oracle random --seed "$GITHUB_RUN_NUMBER" | tee "$RUNNER_TEMP/report.txt"
      - name: Compare FLOPs
        if: ${{ !cancelled() && steps.counts.outcome != 'skipped' }}
        run: python -m scripts.oracle flops | tee -a "$RUNNER_TEMP/report.txt"
      - name: Compare towers
        if: ${{ !cancelled() && steps.counts.outcome != 'skipped' }}
        run: python -m scripts.oracle.encoders --seed "$GITHUB_RUN_NUMBER" | tee -a "$RUNNER_TEMP/report.txt"
      - name: Compare flat and nested wrappers
        if: ${{ !cancelled() && steps.counts.outcome != 'skipped' }}
        run: python -m scripts.oracle.nesting | tee -a "$RUNNER_TEMP/report.txt"
      - name: Write the summary
        if: ${{ !cancelled() && steps.counts.outcome != 'skipped' }}
        run: tail -n 200 "$RUNNER_TEMP/report.txt" | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
