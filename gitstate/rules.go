package gitstate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/githarness/githarness/internal/fault"
)

// Format is the version of the stored format that this package reads and writes.
const Format = 1

// Kind gives one kind of event its meaning. Its functions must be pure: the
// writer, fsck and a server each run them and must agree.
type Kind struct {
	// Apply refuses the event or makes its change. It must check everything,
	// for it also judges events that others planned. A policy may decide
	// whether an event is refused, but never what an accepted one changes.
	Apply func(s *State, e Event) error
	// Describe words the event in one line.
	Describe func(e Event) string
	// Plan, if set, turns a request into the events to append: none if there is
	// nothing to do, and otherwise one with the request's id among them. The
	// default is the request itself.
	Plan func(s *State, request Event) ([]Event, error)
	// Revoke, if set, returns the event that tells an author that a repair
	// could not keep e.
	Revoke func(e Event) Event
}

// Rules are all the kinds of event in a log.
type Rules struct {
	Kinds map[string]Kind
	// Audit, if set, checks what must hold of any state, and lists the branches
	// under BranchPrefix that the state backs.
	Audit func(s *State) (branches []string, err error)
}

// The kinds that every log has.
const (
	kindInit   = "init"   // starts a log, or gives a local one its home
	kindSettle = "settle" // changes nothing; it moves the log past a push in doubt
	kindRepair = "repair" // joins histories; see repair.go
)

const (
	formatFile = "format"
	homeFile   = "home"
	readme     = "This branch is the githarness log: one commit for each event.\n" +
		"Read it with `git log` or `githarness log`. Do not edit, merge or force-push it.\n"
)

type initData struct {
	Format int    `json:"format"`
	Home   string `json:"home,omitempty"`
}

// Names lists the kinds that a log with these rules can hold.
func (r Rules) Names() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq([]string{kindInit, kindSettle, kindRepair}, maps.Keys(r.Kinds))))
}

func (r Rules) kind(name string) (Kind, error) {
	switch name {
	case kindInit:
		return Kind{Apply: applyInit, Describe: func(e Event) string { return e.Agent + " set up the log" }}, nil
	case kindSettle:
		return Kind{
			Apply:    func(*State, Event) error { return nil },
			Describe: func(e Event) string { return e.Agent + " settled a push whose outcome was unknown" },
		}, nil
	}
	if kind, ok := r.Kinds[name]; ok {
		return kind, nil
	}
	return Kind{}, fmt.Errorf("event kind %q: %w", name, ErrNewer)
}

func applyInit(s *State, e Event) error {
	data, err := DataOf[initData](e)
	if err != nil {
		return err
	}
	if data.Format != Format {
		return fmt.Errorf("format %d: %w", data.Format, ErrNewer)
	}
	s.put(formatFile, &file{data: []byte(strconv.Itoa(Format) + "\n")})
	s.put("README.md", &file{data: []byte(readme)})
	if data.Home != "" {
		s.put(homeFile, &file{data: []byte(data.Home + "\n")})
	}
	return nil
}

// Apply runs one event's rule. If it is refused the state is unchanged.
func (r Rules) Apply(s *State, e Event) error {
	kind, err := r.kind(e.Kind)
	if err != nil {
		return err
	}
	return s.Atomically(func() error { return kind.Apply(s, e) })
}

// Decide judges requests at a time, all or nothing, and returns the events that
// it applied to s.
func (r Rules) Decide(s *State, now time.Time, requests ...Event) ([]Event, error) {
	var events []Event
	err := s.Atomically(func() error {
		return r.decide(s, now, requests, func(e Event) error {
			events = append(events, e)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}

func (r Rules) decide(s *State, now time.Time, requests []Event, applied func(Event) error) error {
	now = now.UTC().Truncate(time.Millisecond)
	for _, request := range requests {
		if request.Written.IsZero() && !request.Time.IsZero() && now.Sub(request.Time) > time.Minute {
			request.Written = request.Time
		}
		request.Time = now
		kind, err := r.kind(request.Kind)
		events := []Event{request}
		if err == nil && kind.Plan != nil {
			events, err = kind.Plan(s, request)
		}
		if err != nil {
			return err
		}
		for _, e := range events {
			if e.Time = now; e.ID == "" {
				e.ID = NewID()
			}
			if err := r.Apply(s, e); err != nil {
				return err
			}
			if err := applied(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// Describe words an event in one line that starts with its kind.
func (r Rules) Describe(e Event) string {
	kind, err := r.kind(e.Kind)
	if err != nil {
		return e.Kind + ": by " + e.Agent
	}
	return e.Kind + ": " + kind.Describe(e)
}

func (r Rules) audit(s *State) ([]string, error) {
	if r.Audit == nil {
		return nil, nil
	}
	return r.Audit(s)
}

// checkFormat refuses a state that this version must not interpret.
func checkFormat(s *State) error {
	text, err := s.text(formatFile)
	if err != nil {
		return err
	}
	switch version, _ := strconv.Atoi(text); {
	case version > Format:
		return fault.Damaged.New("newer_format", "the log has format %d, and this githarness reads format %d", version, Format).
			Next("upgrade githarness; the log was not changed")
	case version < 1:
		return damagedState("it names no format")
	}
	return nil
}
