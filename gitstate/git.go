package gitstate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/process"
)

// The oldest git that works: it has cat-file --batch-command, core.fsync and
// --remerge-diff.
const minMajor, minMinor = 2, 36

// runner starts git in one repository.
type runner struct {
	exe string
	dir string
	env []string
}

// gitError is a git command that ran and failed.
type gitError struct {
	command string
	status  int
	stderr  string
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s: %s", e.command, strings.TrimSpace(e.stderr))
}

// exitStatus returns the status with which git failed, or 0 for any other error.
func exitStatus(err error) int {
	if e, ok := errors.AsType[*gitError](err); ok {
		return e.status
	}
	return 0
}

// command prepares git to run without the user's hooks and in a session of its
// own: a signal meant for this process then reaches git only as a closed pipe or
// a SIGTERM, after either of which it removes its lock files.
func (r runner) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.exe, slices.Concat([]string{"-c", "core.hooksPath=/dev/null"}, args)...)
	cmd.Dir, cmd.Env = r.dir, r.env
	process.Detach(cmd)
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// with returns a runner whose children also get the given variables.
func (r runner) with(env ...string) runner {
	r.env = slices.Concat(r.env, env)
	return r
}

// output runs git to its end and returns what it printed.
func (r runner) output(ctx context.Context, args ...string) ([]byte, error) {
	return r.pipe(ctx, nil, args...)
}

// line is output without the final newline.
func (r runner) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.output(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// pipe is output for a command that reads its input.
func (r runner) pipe(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	cmd := r.command(ctx, args...)
	if input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	return capture(ctx, cmd)
}

func capture(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := failure(ctx, cmd, cmd.Run(), stderr.String())
	return stdout.Bytes(), err
}

// failure explains how cmd ended, or returns nil if it ended well.
func failure(ctx context.Context, cmd *exec.Cmd, err error, stderr string) error {
	// A helper that git left behind, such as an ssh master, may hold the pipes.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	args := cmd.Args[1:]
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if args[0] == "-c" {
			args = args[1:]
		}
		args = args[1:]
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if strings.TrimSpace(stderr) == "" {
			stderr = exit.Error()
		}
		return &gitError{command: args[0], status: exit.ExitCode(), stderr: stderr}
	}
	return fmt.Errorf("start git %s: %w", args[0], err)
}

// child is a git command that was started before its input was known, so that
// its start-up overlaps other work.
type child struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stderr bytes.Buffer
}

func (r runner) start(ctx context.Context, args ...string) (*child, error) {
	c := &child{cmd: r.command(ctx, args...)}
	return c, c.start(ctx)
}

func (c *child) start(ctx context.Context) (err error) {
	c.cmd.Stderr = &c.stderr
	if c.stdin, err = c.cmd.StdinPipe(); err != nil {
		return fmt.Errorf("open a pipe to git: %w", err)
	}
	return failure(ctx, c.cmd, c.cmd.Start(), "")
}

// finish sends the child all its input and waits for it.
func (c *child) finish(ctx context.Context, input []byte) error {
	// If git has stopped reading, its exit status says why.
	_, _ = c.stdin.Write(input)
	_ = c.stdin.Close()
	err := c.cmd.Wait()
	return failure(ctx, c.cmd, err, c.stderr.String())
}

// checkVersion refuses a git that is too old. It costs a process, so it is
// asked only once something has failed.
func (r runner) checkVersion(ctx context.Context) error {
	out, err := r.line(ctx, "version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil {
		return fmt.Errorf("read git's version from %q: %w", out, err)
	}
	if major < minMajor || major == minMajor && minor < minMinor {
		return fault.Input.New("old_git", "%s is too old: githarness needs git %d.%d or later", out, minMajor, minMinor).
			Next("install a newer git and put it first on PATH")
	}
	return nil
}

// fields splits output whose items each end in NUL.
func fields(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}
