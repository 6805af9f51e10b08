package identity

import (
	"fmt"
	"os"
	"syscall"
)

// location tells a folder from a copy of it at the same path.
func location(info os.FileInfo) string {
	host, _ := os.Hostname()
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		return fmt.Sprint(data.CreationTime.Nanoseconds(), " ", host)
	}
	return host
}
