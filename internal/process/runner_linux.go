package process

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// stat returns a process's name, whether it is running, and its parent.
func stat(pid int) (name string, running bool, parent int) {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	open, end := strings.IndexByte(string(data), '('), strings.LastIndexByte(string(data), ')')
	if fields := strings.Fields(string(data[end+1:])); open >= 0 && len(fields) > 1 {
		parent, _ = strconv.Atoi(fields[1])
		return string(data[open+1 : end]), fields[0] != "Z", parent
	}
	return "", false, 0
}

// Runner returns the process of the agent runner that started this hook, or 0 if
// that cannot be told.
func Runner() int {
	for pid, hops := os.Getppid(), 0; pid > 1 && hops < 4; hops++ {
		name, _, parent := stat(pid)
		if name, _, _ = strings.Cut(name, "."); slices.Contains([]string{"claude", "codex", "gemini", "copilot", "cursor-agent", "node", "MainThread"}, name) {
			return pid
		}
		if !slices.Contains([]string{"sh", "bash", "dash", "zsh"}, name) {
			break
		}
		pid = parent
	}
	return 0
}

// Alive reports whether a process that Runner returned may still be running.
func Alive(pid int) bool {
	_, running, _ := stat(pid)
	return running || pid == 0
}
