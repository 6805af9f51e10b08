package process

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

// Shell is a command line of the user's, to be run by sh.
type Shell struct {
	Line, Dir      string
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Limit          time.Duration
}

// ErrLate is the error of a command that was stopped at its limit.
var ErrLate = errors.New("ran out of time")

// Run returns the command's exit status. Nothing that it started outlives it.
func (s Shell) Run(ctx context.Context) (status int, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Limit, ErrLate)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", s.Line)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Dir, append(os.Environ(), s.Env...), s.Stdin, s.Stdout, s.Stderr
	cmd.WaitDelay = time.Second
	Detach(cmd)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	_ = cmd.Wait() // the status says how it ended
	killRest(cmd)
	return cmd.ProcessState.ExitCode(), context.Cause(ctx)
}
