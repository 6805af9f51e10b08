# Usage: checkout.sh BRANCH [HEAD_REPOSITORY [LOGIN]], in the folder of remote.git.
# Makes ./job as actions/checkout does, with one commit and no right to push, and
# ./event.json for a pull request from the branch to main.
set -eu
rm -rf job
git init -q job
git -C job remote add origin "file://$PWD/remote.git"
git -C job config remote.origin.receivepack false
git -C job fetch -q --depth 1 origin "refs/heads/$1"
git -C job checkout -q FETCH_HEAD
cat >event.json <<END
{"repository": {"default_branch": "main", "full_name": "org/project"},
 "pull_request": {"user": {"login": "${3:-dev}"},
  "head": {"sha": "$(git -C job rev-parse HEAD)", "ref": "$1", "label": "other:$1", "repo": {"full_name": "${2:-org/project}"}},
  "base": {"sha": "$(git -C remote.git rev-parse main)", "ref": "main", "repo": {"full_name": "org/project"}}}}
END
