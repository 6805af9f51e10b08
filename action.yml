name: githarness
description: Refuse changes to paths that another task holds, or that need a claim
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - name: Build githarness
      shell: bash
      run: go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -tags=urfave_cli_no_docs -o "$RUNNER_TEMP/githarness" ./cmd/githarness
    - name: Judge the change
      shell: bash
      run: '"$RUNNER_TEMP/githarness" ci'
