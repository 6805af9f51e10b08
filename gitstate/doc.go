// Package gitstate keeps an append-only log of events, and the state that they
// add up to, on a branch of a git repository. It is the only package that runs
// git, and it knows nothing of what the events mean.
//
// [Open] finds a [Repo]. [Repo.Log] binds it to a remote and to [Rules], which
// say what each kind of event does to the [State]. [Log.Append] publishes
// requests with one compare-and-swap push, so the rules see every earlier event
// from every clone. [Log.Fetch] and [Log.Read] return a [View].
//
// Nothing here changes the user's HEAD, index, files, stash, tags or FETCH_HEAD,
// or runs the user's hooks, except the methods whose job is to make a branch or
// a worktree. Values are not safe for concurrent use, but any number of
// processes may share a repository.
//
// docs/format.md specifies what is stored, and docs/protocol.md how it is shared.
package gitstate

import "github.com/githarness/githarness/internal/fault"

// Error is a failure with a stable code and the step to take next. Errors with
// a cause that the user can act on have one in their chain.
type Error = fault.Error

// Codes of the errors that callers branch on.
const (
	CodeNoLog       = "no_log"          // nobody has created the log
	CodeUnreachable = "unreachable"     // the remote did not answer; nothing was sent
	CodeRejected    = "remote_refused"  // the remote answered and said no
	CodeUnknown     = "outcome_unknown" // a push may or may not have landed
	CodeReadOnly    = "read_only"       // the git directory cannot be written
)
