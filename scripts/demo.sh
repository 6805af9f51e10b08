#!/bin/sh
# Plays a two-agent story in temporary clones, with the githarness on PATH.
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GIT_CONFIG_GLOBAL="$work/gitconfig" GIT_CONFIG_NOSYSTEM=1
unset GITHARNESS_AGENT GITHARNESS_REMOTE
git config --global user.name Demo
git config --global user.email demo@example.com
git config --global init.defaultBranch main

git init -q --bare shop.git
git init -q a
(
	cd a
	mkdir -p services/a
	echo 'package a' >services/a/fetch.go
	git add . && git commit -qm Start
	git remote add origin ../shop.git && git push -qu origin main
)
git clone -q shop.git b
for agent in a b; do (cd $agent && githarness whoami --set agent-$agent >/dev/null); done

# play CLONE EXIT COMMAND shows a command, runs it, and insists on its exit code.
play() {
	printf '\n%s$ %s\n' "$1" "$3"
	status=0
	(cd "$1" && eval "$3") 2>&1 || status=$?
	[ "$status" = "$2" ] || { echo "demo: expected exit code $2, got $status" >&2; exit 1; }
}

play a 0 'githarness init'
play a 0 "githarness claim services/a --task task-114 -m 'add retry to the fetch step' --for 40m"
play b 1 "githarness claim 'services/**/*.go' --task task-120"
play a 0 "githarness note 'retry is in, with a test'"
play a 0 'githarness release'
play b 0 "githarness claim 'services/**/*.go' --task task-120 -m 'rename the logger'"
play b 0 'githarness status'
play b 0 'githarness log'
