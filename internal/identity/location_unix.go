//go:build unix

package identity

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
)

// location tells a folder from a copy of it at the same path. Containers made
// from one image share even the inode, so on Linux the host's name counts too;
// on macOS that name changes with the network.
func location(info os.FileInfo) string {
	var host string
	if runtime.GOOS == "linux" {
		host, _ = os.Hostname()
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return fmt.Sprint(stat.Ino, " ", host)
	}
	return host
}
