#!/bin/sh
# Usage: extras.sh GITHARNESS SHARE
# Writes the manual page and the completions under a share folder.
set -eu
mkdir -p "$2/man/man1" "$2/bash-completion/completions" "$2/zsh/site-functions" "$2/fish/vendor_completions.d"
"$1" man >"$2/man/man1/githarness.1"
ln -sf githarness.1 "$2/man/man1/git-harness.1" # for git help harness
"$1" completion bash >"$2/bash-completion/completions/githarness"
ln -sf githarness "$2/bash-completion/completions/git-harness"
"$1" completion zsh >"$2/zsh/site-functions/_githarness"
"$1" completion fish >"$2/fish/vendor_completions.d/githarness.fish"
