package gitstate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/githarness/githarness/internal/fault"
)

// Problem is a commit of the log that the rules could not have produced.
type Problem struct {
	Commit  ID     `json:"commit,omitempty"`
	Message string `json:"message"`

	parents  []ID
	repaired bool
}

// Replayed is the result of replaying part of the log.
type Replayed struct {
	Events int
	// Unchecked counts events from a newer version, taken on trust.
	Unchecked int
	Problems  []Problem
}

// Open returns the problems that no later repair has dealt with.
func (r Replayed) Open() []Problem {
	return slices.DeleteFunc(slices.Clone(r.Problems), func(p Problem) bool { return p.repaired })
}

// Replay applies the rules to each commit of a range, oldest first, and checks
// that they give the state that the commit holds. inspect, if set, sees each
// readable event and may object to it.
func (l *Log) Replay(ctx context.Context, g Range, inspect func(Entry) error) (Replayed, error) {
	r := replayer{Log: l, seen: map[string]bool{}}
	for c, err := range l.repo.walk(ctx, g, "--reverse", "--topo-order") {
		if err != nil {
			return r.Replayed, err
		}
		r.Events++
		l.judged.Add(1)
		entry, err := readEntry(c)
		if inspect != nil && (err == nil || errors.Is(err, ErrNewer)) {
			if objection := inspect(entry); objection != nil {
				err = objection
			}
		}
		if err == nil {
			err = r.check(ctx, c, entry)
		}
		if errors.Is(err, ErrNewer) {
			r.Unchecked++
			err = r.audit(ctx, c)
		}
		if ctx.Err() != nil || fault.Is(err, "newer_format") || fault.Remote.Has(err) {
			return r.Replayed, errors.Join(ctx.Err(), err)
		}
		if err != nil {
			r.state = nil
			r.Problems = append(r.Problems, Problem{Commit: c.ID, Message: err.Error(), parents: c.Parents})
		}
	}
	return r.Replayed, nil
}

type replayer struct {
	*Log
	Replayed
	state *State // the state at commit `at`, with its records already decoded
	at    ID
	seen  map[string]bool
}

func (r *replayer) check(ctx context.Context, c Commit, entry Entry) (err error) {
	if r.seen[entry.ID] {
		return fmt.Errorf("event %s is in the log twice", entry.ID)
	}
	r.seen[entry.ID] = true
	switch {
	case entry.Kind == kindRepair:
		r.state, err = r.checkRepair(ctx, c, entry)
	case len(c.Parents) > 1:
		return errors.New("it is a merge that is not a repair")
	case len(c.Parents) == 0 && entry.Kind != kindInit:
		return errors.New("it starts a log but is not an init event")
	default:
		if parent := append(c.Parents, "")[0]; r.state == nil || r.at != parent {
			r.state, err = r.stateAt(ctx, parent)
		}
		if err == nil {
			err = r.Rules.Apply(r.state, entry.Event)
		}
	}
	if err != nil {
		r.state = nil
		return fmt.Errorf("its %s event is not valid there: %w", entry.Kind, err)
	}
	tree, _, err := r.state.seal()
	r.at, r.state.branches = c.ID, nil
	if err == nil && tree != c.Tree {
		err = fmt.Errorf("its files are not what its %s event produces", entry.Kind)
	}
	return err
}

// audit checks a state whose event cannot be replayed.
func (r *replayer) audit(ctx context.Context, c Commit) error {
	r.state = nil
	state := r.repo.state(ctx, c.Tree)
	if err := checkFormat(state); err != nil {
		return err
	}
	_, err := r.Rules.audit(state)
	return err
}

func (r *replayer) checkRepair(ctx context.Context, c Commit, entry Entry) (*State, error) {
	data, err := DataOf[repairData](entry.Event)
	if err != nil {
		return nil, err
	}
	if data.From != "" {
		if !data.From.Valid() {
			return nil, errors.New("it names no commit to start from")
		}
		for _, parent := range c.Parents {
			if shared, err := r.repo.IsAncestor(ctx, data.From, parent); err != nil || !shared {
				return nil, errors.New("it starts from a commit that its parents do not share")
			}
		}
	}
	merged, err := r.merge(ctx, c.Parents, data.From)
	for i, p := range r.Problems {
		r.Problems[i].repaired = p.repaired || merged.commits[p.Commit]
	}
	return merged.state, err
}

func (l *Log) stateAt(ctx context.Context, id ID) (*State, error) {
	if id == "" {
		return l.repo.state(ctx, ""), nil
	}
	c, err := l.repo.Commit(ctx, string(id))
	if err == nil && c.ID == "" {
		err = fmt.Errorf("commit %s is not in this clone", id.Short())
	}
	return l.repo.state(ctx, c.Tree), err
}

// ViewAt returns the log as it was at a commit, which the caller trusts.
func (l *Log) ViewAt(ctx context.Context, id ID) (*View, error) {
	c, err := l.repo.Commit(ctx, string(id))
	if err != nil {
		return nil, err
	}
	if _, err := sealed(c); err != nil {
		return nil, fault.Input.New("bad_revision", "%s is not a commit of the log that this clone has", id.Short()).
			Next("run githarness sync")
	}
	state, err := l.open(ctx, c)
	return &View{Tip: c.ID, State: state}, err
}
