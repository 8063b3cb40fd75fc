name: model-census
description: Refresh a dataset of open language models from the Hugging Face Hub, and commit it.
branding:
  icon: database
  color: blue

inputs:
  hf-token:
    description: A Hugging Face read token. Without one, gated models have no shapes.
    default: ""
  output:
    description: The dataset, or FOLDER/ for it.
    default: data/models.json
  flat:
    description: An existing site's flat file, to keep up to date too.
    default: ""
  config:
    description: The settings, in TOML or in that site's JSON. By default, scraper.toml if there is one.
    default: ""
  overrides:
    description: Corrections. By default, overrides.json beside the dataset and beside the flat file.
    default: ""
  commit:
    description: "Commit and push the files that the refresh changed. It needs `contents: write`."
    default: "false"
  strict:
    description: Fail if the refresh is partial, once what it did get is committed.
    default: "true"
  cache-only:
    description: Only touch the cache, which Actions evicts after seven days without use.
    default: "false"
  full:
    description: Refetch every model.
    default: "false"
  prune:
    description: Drop the records that the settings no longer select.
    default: "false"
  allow-removals:
    description: Let more than a tenth of the records go.
    default: "false"
  patience:
    description: Seconds for which to retry a failing Hub.
    default: "600"
  minutes:
    description: When to stop reading, and keep what has been read. It must be less than the job's own limit.
    default: "300"
  python:
    description: The path of a Python to use, on a runner that actions/setup-python does not support.
    default: ""

outputs:
  status:
    description: "`complete`, `partial` or `failed`. Empty with `cache-only`."
    value: ${{ steps.refresh.outputs.status }}
  commit:
    description: The commit that was pushed, or empty.
    value: ${{ steps.commit.outputs.commit }}

# Inputs reach the scripts through the environment only, so none is ever read as code.
runs:
  using: composite
  steps:
    - name: Check the inputs
      shell: bash
      env:
        COMMIT: ${{ inputs.commit }}
        STRICT: ${{ inputs.strict }}
        CACHE_ONLY: ${{ inputs.cache-only }}
        FULL: ${{ inputs.full }}
        PRUNE: ${{ inputs.prune }}
        ALLOW_REMOVALS: ${{ inputs.allow-removals }}
        MINUTES: ${{ inputs.minutes }}
      run: |
        for name in COMMIT STRICT CACHE_ONLY FULL PRUNE ALLOW_REMOVALS; do
          if [[ ! ${!name,,} =~ ^(true|false|)$ ]]; then
            input=${name,,}
            echo "::error::The input ${input//_/-} must be true or false."
            exit 2
          fi
        done
        if [[ ! $MINUTES =~ ^[0-9]+(\.[0-9]+)?$ ]]; then
          echo "::error::The input minutes must be a number."
          exit 2
        fi

    # Pull requests can read a saved cache. It holds no gated or private file; those under other keys may.
    - uses: actions/cache/restore@8b402f58fbc84540c8b491a91e594a4576fec3d7 # v5.0.2
      continue-on-error: true
      with:
        path: ~/.cache/model-census
        key: model-census-public-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: model-census-public-

    - id: python
      if: inputs.cache-only != 'true' && inputs.python == ''
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.14"
        update-environment: false

    - name: Install model-census
      if: inputs.cache-only != 'true'
      shell: bash
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
      run: |
        root=$GITHUB_ACTION_PATH
        # shellcheck source=scripts/environment.sh
        . "$root/scripts/environment.sh"
        prepare run
        # Only this program goes on the path, so that later steps keep their own Python.
        mkdir -p "$RUNNER_TEMP/model-census"
        ln -sf "$bin/model-census" "$RUNNER_TEMP/model-census/"
        echo "$RUNNER_TEMP/model-census" >> "$GITHUB_PATH"

    - name: Refresh
      id: refresh
      if: inputs.cache-only != 'true'
      shell: bash
      env:
        TOKEN: ${{ inputs.hf-token }}
        OUTPUT: ${{ inputs.output }}
        FLAT: ${{ inputs.flat }}
        CONFIG: ${{ inputs.config }}
        OVERRIDES: ${{ inputs.overrides }}
        FULL: ${{ inputs.full }}
        PRUNE: ${{ inputs.prune }}
        ALLOW_REMOVALS: ${{ inputs.allow-removals }}
        PATIENCE: ${{ inputs.patience }}
        MINUTES: ${{ inputs.minutes }}
      run: |
        if [ -n "$TOKEN" ]; then export HF_TOKEN=$TOKEN; fi
        flags=(
          --strict --cache-dir ~/.cache/model-census ${OUTPUT:+"--output=$OUTPUT"} ${FLAT:+"--flat=$FLAT"}
          ${CONFIG:+"--config=$CONFIG"} ${OVERRIDES:+"--overrides=$OVERRIDES"} ${PATIENCE:+"--patience=$PATIENCE"}
        )
        if [ "${FULL,,}" = true ]; then flags+=(--full); fi
        if [ "${PRUNE,,}" = true ]; then flags+=(--prune); fi
        if [ "${ALLOW_REMOVALS,,}" = true ]; then flags+=(--allow-removals); fi
        touch "$RUNNER_TEMP/model-census/started"
        code=0
        timeout --foreground --kill-after=5m "${MINUTES}m" model-census refresh "${flags[@]}" || code=$?
        case $code in
          0) status=complete ;;
          3 | 124) status=partial ;;
          *) status=failed ;;
        esac
        echo "status=$status" >> "$GITHUB_OUTPUT"

    - if: inputs.cache-only != 'true'
      uses: actions/cache/save@8b402f58fbc84540c8b491a91e594a4576fec3d7 # v5.0.2
      continue-on-error: true
      with:
        path: ~/.cache/model-census
        key: model-census-public-${{ github.run_id }}-${{ github.run_attempt }}

    # A run that failed may have saved some of its work first.
    - name: Commit what the refresh changed
      id: commit
      if: inputs.cache-only != 'true' && inputs.commit == 'true'
      shell: bash
      env:
        OUTPUT: ${{ inputs.output }}
        GIT_LITERAL_PATHSPECS: "1"
        GIT_AUTHOR_NAME: github-actions[bot]
        GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
      run: |
        export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL
        fail() {
          echo "::error::$1"
          exit 1
        }
        branch=$(git symbolic-ref --quiet --short HEAD) ||
          fail "No branch is checked out, so there is nowhere to commit; run actions/checkout on a branch first."
        files=()
        while IFS= read -r -d '' file; do
          case ${file##*/} in
            .model-census.lock | .*.tmp) ;;
            *) if [ "$file" -nt "$RUNNER_TEMP/model-census/started" ]; then files+=("$file"); fi ;;
          esac
        done < <(git ls-files -z --modified --others --exclude-standard)
        if [ ${#files[@]} -eq 0 ]; then
          echo "There is nothing to commit."
          exit
        fi
        model-census validate ${OUTPUT:+-- "$OUTPUT"}
        git add -- "${files[@]}"
        git commit --quiet --message "Refresh the dataset" -- "${files[@]}"
        # The branch may have moved during the refresh, and may move again.
        for _ in 1 2 3; do
          if git push origin "HEAD:refs/heads/$branch"; then
            echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"
            exit
          fi
          git fetch --quiet origin "refs/heads/$branch" || break
          if ! git rebase --autostash FETCH_HEAD; then
            git rebase --abort || true
            fail "The same files were changed on the branch during the refresh, so nothing was pushed; run it again."
          fi
        done
        fail "The push was rejected; give the job 'contents: write', and let it push to the branch."

    - name: Fail if the refresh did not complete
      if: inputs.cache-only != 'true'
      shell: bash
      env:
        STATUS: ${{ steps.refresh.outputs.status }}
        STRICT: ${{ inputs.strict }}
      run: |
        if [ "$STATUS" = failed ]; then
          echo "::error::The refresh failed; its own error says why."
          exit 1
        elif [ "$STATUS" = partial ] && [ "${STRICT,,}" != false ]; then
          echo "::error::The refresh was partial. What it did get is kept, and the next run tries the rest again."
          exit 1
        fi
