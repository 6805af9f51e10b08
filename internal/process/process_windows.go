// Package process prepares child processes so that they can be stopped cleanly.
package process

import (
	"os/exec"
	"syscall"
)

// Detach keeps Ctrl-C from reaching cmd. Its context still ends it.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Attach leaves cmd on the console, where it may ask for a password.
func Attach(cmd *exec.Cmd) { cmd.SysProcAttr = nil }

// Windows has no signal for a process group, so a command's children are left to it.
func killRest(*exec.Cmd) {}
