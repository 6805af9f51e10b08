package term

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/githarness/githarness/internal/plain"
)

// Clear empties a terminal's screen. On anything else it leaves a blank line.
func Clear(w io.Writer) {
	if IsTerminal(w) {
		fmt.Fprint(w, "\x1b[H\x1b[2J")
	} else {
		fmt.Fprintln(w)
	}
}

// Busy shows on a terminal that work goes on. what is asked twice a second from
// another goroutine; "" leaves the terminal alone. stop erases the line.
func Busy(w io.Writer, what func() string) (stop func()) {
	if !IsTerminal(w) {
		return func() {}
	}
	done, began := make(chan struct{}), time.Now()
	var shower sync.WaitGroup
	shower.Go(func() {
		for erase := ""; ; {
			select {
			case <-done:
				fmt.Fprint(w, erase)
				return
			case <-time.After(500 * time.Millisecond):
			}
			if text := what(); text != "" {
				erase = "\r\x1b[K" // the cursor goes back too, so that other output overwrites the line
				fmt.Fprintf(w, "%s%s (%s)\r", erase, plain.Line(text), time.Since(began).Round(time.Second))
			}
		}
	})
	return func() { close(done); shower.Wait() }
}
