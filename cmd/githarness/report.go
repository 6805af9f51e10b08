package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
	"github.com/githarness/githarness/internal/workspace"
)

// result is what a command found or did. Its exported fields are its JSON.
type result interface {
	print(p *term.Printer)
}

// message is a result that is one sentence.
type message struct {
	Message string `json:"message"`
}

func (m message) print(p *term.Printer) { p.Line("%s", m.Message) }

// failing is a result that is shown although the command fails, such as the last
// known claims when the remote is down.
type failing interface {
	Failure() error
}

// exitInterrupted is what shells expect of a command ended by Ctrl-C.
const exitInterrupted = 130

// report prints the outcome of the run and returns its exit code.
func (a *app) report(ctx context.Context, err error) int {
	if f, ok := a.result.(failing); ok && err == nil {
		err = f.Failure()
	}
	var failure *fault.Error
	switch {
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		failure = fault.Class(exitInterrupted).New("interrupted", "interrupted; nothing more was changed").Next("run the command again when you are ready")
	case err != nil:
		failure = fault.From(err)
	}
	if a.json && (a.result != nil || failure != nil) {
		err = a.printJSON(failure)
	} else {
		err = a.printText(failure)
	}
	switch {
	case failure != nil:
		return int(failure.Class)
	case err != nil:
		fmt.Fprintln(a.stderr, "error: write the result:", plain.Line(err.Error()))
		return int(fault.Input)
	}
	return 0
}

func (a *app) printJSON(failure *fault.Error) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(struct {
		OK    bool         `json:"ok"`
		Error *fault.Error `json:"error,omitempty"`
	}{failure == nil, failure})
	if head := out.Len(); a.result != nil && err == nil {
		// The result's fields join the same object.
		if err = encoder.Encode(a.result); err == nil && out.Len()-head > len("{}\n") {
			out = *bytes.NewBuffer(slices.Concat(out.Bytes()[:head-len("}\n")], []byte(","), out.Bytes()[head+1:]))
		} else {
			out.Truncate(head)
		}
	}
	_, writeErr := a.stdout.Write(plain.JSON(out.Bytes()))
	return errors.Join(err, writeErr)
}

func (a *app) printText(failure *fault.Error) error {
	out := term.New(a.stdout)
	if a.result != nil {
		a.result.print(out)
	}
	err := out.Flush()
	if failure != nil {
		label := "error:"
		if failure.Class == fault.Refused {
			label = "refused:"
		}
		a.tell(func(p *term.Printer) { printFault(p, term.Red, label, failure) })
	}
	return err
}

// tell prints to standard error at once.
func (a *app) tell(say func(*term.Printer)) {
	p := term.New(a.stderr)
	say(p)
	_ = p.Flush() // there is nowhere left to report it
}

func printFault(p *term.Printer, style term.Style, label string, e *fault.Error) {
	p.Label(style, label, "%s", e.Message)
	for _, line := range e.Details {
		p.Line("  %s", line)
	}
	if e.Hint != "" {
		p.Label(term.Bold, "next:", "%s", e.Hint)
	}
}

func warn(p *term.Printer, format string, args ...any) {
	p.Label(term.Yellow, "warning:", format, args...)
}

func printFreshness(p *term.Printer, f workspace.Freshness, now time.Time) {
	if warning := f.Warning(now); warning != "" {
		p.Styled(term.Yellow, "%s", warning)
	}
}

// printRecorded says that something was done, or that it waits in the queue.
func printRecorded(p *term.Printer, r workspace.Recorded, done, format string, args ...any) {
	if !r.Queued {
		p.Label(term.Green, done, format, args...)
		return
	}
	p.Label(term.Yellow, "queued", format, args...)
	p.Line("  not published yet (%s); it goes out with the next push, or run githarness sync", r.Why)
}

// countEvents shows how far a long pass over the log has come. It is silent while
// the count stands still, since git may be asking for a password then.
func (a *app) countEvents(c call) (stop func()) {
	shown := 0
	return term.Busy(a.stderr, func() string {
		before := shown
		if shown = c.ws.Log.Judged(); shown == before {
			return ""
		}
		return plain.Count(shown, "event") + " done"
	})
}
