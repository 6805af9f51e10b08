- id: githarness
  name: githarness (claims and ownership)
  entry: githarness hook pre-commit
  language: golang
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  verbose: true
- id: githarness-trailers
  name: githarness (trailers)
  entry: githarness hook commit-msg
  language: golang
  stages: [prepare-commit-msg, commit-msg]
  always_run: true
- id: githarness-push
  name: githarness (push)
  entry: githarness hook pre-push
  language: golang
  stages: [pre-push]
  pass_filenames: false
  always_run: true
