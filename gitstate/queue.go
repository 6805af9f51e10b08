package gitstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"github.com/githarness/githarness/internal/fault"
)

// A ticket is one request on disk, from before it is pushed until its outcome is
// known. Its files share a name that sorts by age.
const (
	ticketSuffix  = ".json"
	waitSuffix    = ".wait"    // locked while the process that asked is waiting
	doneSuffix    = ".done"    // the published events, left for that process
	refusedSuffix = ".refused" // a queued request that can never be published
)

// liveMark ends the name of a ticket that means nothing once its process is gone.
const liveMark = "-live"

type ticket struct {
	name     string
	Format   int     `json:"format"`
	Events   []Event `json:"events"`
	Deferred bool    `json:"deferred,omitempty"`
	// SentOn is the parent of a push that carried the events and may yet land.
	SentOn ID `json:"sent_on,omitempty"`
	// Asked is the commit of a request that another clone may yet publish.
	Asked ID `json:"asked,omitempty"`

	stored    bool
	published []Entry
	settled   bool
}

func newTicket(events []Event, deferred bool) *ticket {
	name := fmt.Sprintf("%020d-%s", time.Now().UnixNano(), NewID())
	if !deferred {
		name += liveMark
	}
	return &ticket{name: name, Format: Format, Events: events, Deferred: deferred}
}

// own returns the entries that were asked for on this ticket.
func (t *ticket) own(entries map[string]Entry) []Entry {
	var found []Entry
	for _, e := range t.Events {
		if entry, ok := entries[e.ID]; ok {
			found = append(found, entry)
		}
	}
	return found
}

// queue is the folder of tickets. Only the holder of the clone's lock changes
// tickets that are not its own.
type queue struct{ dir string }

func (q queue) path(t *ticket, suffix string) string { return filepath.Join(q.dir, t.name+suffix) }

// save writes a ticket atomically. Only one that must outlive a power cut is
// synced to disk, which costs as much as a process.
func (q queue) save(t *ticket) error {
	if t.stored = true; t.Deferred {
		return atomic.WriteFile(q.path(t, ticketSuffix), bytes.NewReader(encodeJSON(t)))
	}
	if err := os.WriteFile(q.path(t, ".new"), encodeJSON(t), 0o666); err != nil {
		return err
	}
	return atomic.ReplaceFile(q.path(t, ".new"), q.path(t, ticketSuffix))
}

func (q queue) load(t *ticket) error {
	data, err := os.ReadFile(q.path(t, ticketSuffix))
	if err != nil {
		return err
	}
	if t.SentOn, t.stored = "", true; json.Unmarshal(data, t) != nil || len(t.Events) == 0 {
		if strings.HasSuffix(t.name, liveMark) {
			return errors.Join(os.ErrNotExist, q.drop(t))
		}
		return fault.Damaged.New("damaged", "the queued request %s cannot be read", q.path(t, ticketSuffix)).
			Next("copy what you need from it, then delete it")
	}
	if t.Format > Format {
		return fault.Damaged.New("newer_format", "a newer githarness queued %s", q.path(t, ticketSuffix)).Next("upgrade githarness")
	}
	return nil
}

// named lists the tickets that have a file with the suffix, oldest first.
func (q queue) named(suffix string) []*ticket {
	files, _ := os.ReadDir(q.dir) // no folder means no tickets
	var tickets []*ticket
	for _, f := range files {
		if name, ok := strings.CutSuffix(f.Name(), suffix); ok {
			tickets = append(tickets, &ticket{name: name})
		}
	}
	return tickets
}

// list reads the tickets, oldest first. own, if any, stands for its own file.
func (q queue) list(own *ticket) ([]*ticket, error) {
	var tickets []*ticket
	for _, t := range q.named(ticketSuffix) {
		if own != nil && t.name == own.name {
			continue
		}
		if err := q.load(t); err == nil {
			tickets = append(tickets, t)
		} else if !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	if own != nil && !own.settled {
		tickets = append(tickets, own)
		slices.SortFunc(tickets, func(a, b *ticket) int { return strings.Compare(a.name, b.name) })
	}
	return tickets, nil
}

// awaited reports whether the process that asked is still waiting for the lock.
func (q queue) awaited(t *ticket) bool {
	if _, err := os.Stat(q.path(t, waitSuffix)); err != nil {
		return false
	}
	lock := newLock(q.path(t, waitSuffix))
	free, err := lock.TryRLock()
	if free {
		_ = lock.Unlock()
	}
	return !free && err == nil
}

// settle records that a ticket's events are in the log.
func (q queue) settle(t *ticket, entries []Entry) error {
	t.published, t.settled = entries, true
	if q.awaited(t) {
		if err := atomic.WriteFile(q.path(t, doneSuffix), bytes.NewReader(encodeJSON(entries))); err != nil {
			return fmt.Errorf("tell a waiting command its result: %w", err)
		}
	}
	return q.drop(t)
}

// collect reports whether another process has published the ticket.
func (q queue) collect(t *ticket) bool {
	data, err := os.ReadFile(q.path(t, doneSuffix))
	t.settled = t.settled || err == nil && json.Unmarshal(data, &t.published) == nil
	return t.settled
}

func (q queue) drop(t *ticket) error {
	if err := os.Remove(q.path(t, ticketSuffix)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("take a request off the queue: %w", err)
	}
	return nil
}

// sweep removes what killed processes left beside their tickets. A file that is
// a minute old is past the moment between being created and being locked.
func (q queue) sweep() {
	files, _ := os.ReadDir(q.dir)
	for _, f := range files {
		name, suffix, _ := strings.Cut(f.Name(), ".")
		if "."+suffix == ticketSuffix || "."+suffix == refusedSuffix {
			continue
		}
		if info, err := f.Info(); err == nil && time.Since(info.ModTime()) > time.Minute && !q.awaited(&ticket{name: name}) {
			_ = os.Remove(filepath.Join(q.dir, f.Name()))
		}
	}
}
