//go:build unix

// Package process prepares child processes so that they can be stopped cleanly.
package process

import (
	"os/exec"
	"syscall"
)

// Detach gives cmd a session of its own, so it cannot prompt on the terminal,
// and makes its context end it and all its descendants with SIGTERM.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

// Attach leaves cmd on the terminal, where it may ask for a password.
func Attach(cmd *exec.Cmd) {
	cmd.SysProcAttr = nil
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
}

func killRest(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
