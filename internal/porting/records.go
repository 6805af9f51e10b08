package porting

import (
	"context"
	"slices"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/workspace"
)

// maxItems bounds one import, which goes out in one push.
const maxItems = 20000

// item is one thing to import, as the event that would record it.
type item struct {
	what  string // its sort, for counting
	where string // its place in the source, for reporting
	event gitstate.Event
}

// view returns the freshest view there is to import into.
func view(ctx context.Context, ws *workspace.Workspace) (*gitstate.View, error) {
	v, _, err := ws.View(ctx)
	return v, err
}

// record publishes the items that are new, in one push. One that the rules refuse
// is reported and does not hold up the rest. It changes v.
func (r *Imported) record(ctx context.Context, ws *workspace.Workspace, v *gitstate.View, items []item) error {
	if len(items) > maxItems {
		return fault.Input.New("too_large", "one import may hold %d records, and this has %d", maxItems, len(items)).Next("import it in parts")
	}
	var events []gitstate.Event
	for _, it := range items {
		it.event.ID = gitstate.NewID()
		err := it.event.Check()
		var planned []gitstate.Event
		if err == nil {
			planned, err = ws.Log.Rules.Decide(v.State, ws.Now(), it.event)
		}
		switch {
		case fault.Input.Has(err) || fault.Refused.Has(err):
			r.problem(it.where, "left out: "+err.Error())
		case err != nil:
			return err
		case len(planned) > 0:
			r.count(it.what).Added++
			events = append(events, it.event)
		default:
			r.count(it.what).Known++
		}
	}
	if len(events) == 0 || r.DryRun {
		return nil
	}
	outcome, err := ws.Record(ctx, events...)
	r.Recorded = outcome.Recorded
	return err
}

func (r *Imported) count(what string) *Count {
	i := slices.IndexFunc(r.Counts, func(c Count) bool { return c.What == what })
	if i < 0 {
		i, r.Counts = len(r.Counts), append(r.Counts, Count{What: what})
	}
	return &r.Counts[i]
}

func (r *Imported) problem(where, what string) { r.Problems = append(r.Problems, where+": "+what) }

// orNothing turns an import that found nothing at all into an error.
func (r *Imported) orNothing(path, expected string) (*Imported, error) {
	if len(r.Counts) == 0 {
		details := slices.Concat(r.Problems, r.Skipped)
		return nil, fault.Input.New("bad_input", "%s has nothing that can be imported", path).With(details[:min(len(details), 10)]...).Next("%s", expected)
	}
	return r, nil
}
