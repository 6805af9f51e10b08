//go:build !linux

package process

// Runner returns 0: here, a session is over when it says so or falls silent.
func Runner() int { return 0 }

// Alive reports whether a process that Runner returned may still be running.
func Alive(int) bool { return true }
