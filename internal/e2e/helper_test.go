//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// peakVariable makes the test binary run its arguments and print their peak memory
// in KiB. A child's figure starts from its parent's, so the parent must be small.
const peakVariable = "E2E_PEAK_MEMORY"

func helperProcess() (handled bool) {
	if os.Getenv(peakVariable) == "" {
		return false
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin = os.Stdin
	_ = cmd.Run()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		fmt.Println(usage.Maxrss)
	}
	return true
}
