package gitstate

import (
	"cmp"
	"context"
	"time"

	"github.com/githarness/githarness/internal/fault"
)

// position is where a holder of the clone's lock believes the log to be.
type position struct {
	tip         Commit // empty if there is no log
	fresh       bool
	unpublished bool // the tip is a local log that the remote lacks
}

// known returns the latest tip that this clone trusts, and the verified ref. The
// tip is ahead of the ref when the user's own git fetch brought a sound one.
func (l *Log) known(ctx context.Context) (tip Commit, verified ID, err error) {
	objects, err := l.repo.ask(ctx, "contents", []string{verifiedRef, BranchRef(l.Remote, LogBranch)})
	if err != nil {
		return Commit{}, "", err
	}
	tip, fetched := decodeCommit(objects[0]), decodeCommit(objects[1])
	if fetched.ID == "" || fetched.ID == tip.ID || !l.remote.oneURL() {
		return tip, tip.ID, nil
	}
	// Times only spare a process when the fetched tip is plainly the older one.
	ours, _ := sealed(tip)
	theirs, _ := sealed(fetched)
	if theirs.Time.Before(ours.Time) || len(l.queue.named(ticketSuffix)) > 0 && tip.ID != "" ||
		!l.sound(ctx, tip.ID, fetched) {
		return tip, tip.ID, nil
	}
	return fetched, tip.ID, nil
}

func (l *Log) sound(ctx context.Context, trusted ID, tip Commit) bool {
	return l.vet(ctx, trusted, tip) == nil
}

// vet refuses a tip that is missing, edited by hand, or not a continuation of
// the trusted one. It reads one commit: nobody builds on a tip that fails here.
func (l *Log) vet(ctx context.Context, trusted ID, tip Commit) error {
	where := "the log on " + l.Remote
	if l.Remote == "" {
		where = "the log"
	}
	damaged := func(code, format string, args ...any) error {
		return fault.Damaged.New(code, where+" "+format, args...).
			Next("run githarness fsck --repair, which restores it by appending; then protect the branch %s", LogBranch)
	}
	switch tip.ID {
	case trusted:
		return nil
	case "":
		return damaged("log_deleted", "was deleted; this clone last saw it at %s", trusted.Short())
	}
	if l.Remote != "" {
		if err := l.remote.complete(ctx, tip.ID); err != nil {
			return err
		}
	}
	// A newer format may seal its commits differently, so that is told first.
	_, openErr := l.open(ctx, tip)
	if _, err := sealed(tip); err != nil && !fault.Is(openErr, "newer_format") {
		return damaged("log_edited", "was edited by hand at %s: %v", tip.ID.Short(), err)
	}
	if openErr != nil || trusted == "" || len(tip.Parents) > 0 && tip.Parents[0] == trusted {
		return openErr
	}
	continues, err := l.repo.IsAncestor(ctx, trusted, tip.ID)
	if err == nil && !continues {
		return damaged("log_rewound", "was rewound or replaced: it no longer has %s, which this clone saw", trusted.Short())
	}
	return err
}

// localTip returns the tip of a log that lives in this repository.
func (l *Log) localTip(ctx context.Context) (Commit, error) {
	objects, err := l.repo.ask(ctx, "contents", []string{verifiedRef, logRef})
	if err != nil {
		return Commit{}, err
	}
	verified, tip := objects[0].id, decodeCommit(objects[1])
	if tip.ID == "" && verified != "" {
		// A clone that has lost its remote is not a clone that has lost its log.
		if _, err := l.open(ctx, decodeCommit(objects[0])); err != nil {
			return tip, err
		}
	}
	return tip, l.vet(ctx, verified, tip)
}

// resume returns the position without using the network. It is fresh if another
// process of this clone asked the remote after began. The caller holds the lock.
func (l *Log) resume(ctx context.Context, began time.Time, own *ticket) (position, error) {
	if l.Remote == "" {
		return l.refresh(ctx, own)
	}
	tip, verified, err := l.known(ctx)
	if err == nil && tip.ID != verified {
		err = l.advance(ctx, verified, tip.ID, own)
	}
	last := l.lastContact()
	fresh := tip.ID != "" && last.Tip == tip.ID && last.Began.After(began) && last.Began.Before(time.Now())
	return position{tip: tip, fresh: fresh}, err
}

// refresh asks where the log is, checks the answer and makes it the verified
// tip. The caller holds the lock, and has called resume. also are more refspecs to fetch.
func (l *Log) refresh(ctx context.Context, own *ticket, also ...string) (position, error) {
	if l.Remote == "" {
		tip, err := l.localTip(ctx)
		return position{tip: tip, fresh: true}, err
	}
	began := time.Now()
	trusted, err := l.repo.Commit(ctx, verifiedRef)
	if err != nil {
		return position{}, err
	}
	id, err := l.remote.fetchLog(ctx, trusted.ID, also...)
	if err != nil {
		return position{}, err
	}
	at, err := l.judge(ctx, trusted, id)
	if err != nil || id == "" {
		return at, err
	}
	if id != trusted.ID {
		err = l.advance(ctx, trusted.ID, id, own)
	}
	if err == nil {
		l.recordContact(id, began)
	}
	return at, err
}

// peek is refresh for a repository that cannot be written.
func (l *Log) peek(ctx context.Context) (position, error) {
	if l.Remote == "" {
		return l.refresh(ctx, nil)
	}
	trusted, _, err := l.known(ctx)
	if err != nil {
		return position{}, err
	}
	id, err := l.remote.peekLog(ctx)
	if err != nil {
		return position{}, err
	}
	return l.judge(ctx, trusted, id)
}

// judge turns the remote's answer into a position.
func (l *Log) judge(ctx context.Context, trusted Commit, answer ID) (position, error) {
	if answer == "" {
		home, err := l.repo.state(ctx, trusted.Tree).text(homeFile)
		local, localErr := l.repo.Resolve(ctx, logRef)
		if err != nil || localErr != nil || home == "" && local != "" {
			tip, tipErr := l.localTip(ctx)
			return position{tip: tip, fresh: true, unpublished: true}, cmp.Or(err, localErr, tipErr)
		}
		return position{fresh: true}, l.vet(ctx, trusted.ID, Commit{})
	}
	tip, err := l.repo.Commit(ctx, string(answer))
	return position{tip: tip, fresh: true}, cmp.Or(err, l.vet(ctx, trusted.ID, tip))
}

// advance moves the verified ref forward. First it takes off the queue whatever
// the new commits already hold, so that a request is never published twice,
// wherever a process was killed.
func (l *Log) advance(ctx context.Context, from, to ID, own *ticket) error {
	tickets, err := l.queue.list(own)
	if err != nil {
		return err
	}
	if len(tickets) > 0 {
		found, err := l.findEvents(ctx, Range{Tips: []ID{to}, Except: []ID{from}}, tickets)
		if err != nil {
			return err
		}
		if err := l.settleTickets(tickets, found, own); err != nil {
			return err
		}
	}
	return l.repo.updateRefs(ctx, false, refUpdate{ref: verifiedRef, from: from, to: to, check: true})
}

func (l *Log) findEvents(ctx context.Context, g Range, tickets []*ticket) (map[string]Entry, error) {
	wanted, found := map[string]bool{}, map[string]Entry{}
	for _, t := range tickets {
		for _, e := range t.Events {
			// A ticket that was never stored or never sent cannot have landed.
			if t.stored && (t.Deferred || t.SentOn != "" || t.Asked != "") {
				wanted[e.ID] = true
			}
		}
	}
	if len(wanted) == 0 {
		return found, nil
	}
	for c, err := range l.repo.walk(ctx, g) {
		if err != nil {
			return nil, err
		}
		if entry, err := sealed(c); err == nil && wanted[entry.ID] {
			found[entry.ID] = entry
		}
	}
	return found, nil
}

// settleTickets is called when the log has moved, which ends all doubt: an event
// is among those found, or its push can no longer land.
func (l *Log) settleTickets(tickets []*ticket, found map[string]Entry, own *ticket) error {
	for _, t := range tickets {
		var err error
		switch entries := t.own(found); {
		case len(entries) > 0:
			err = l.queue.settle(t, entries)
		case t != own && !t.Deferred && t.Asked == "" && !l.queue.awaited(t):
			err = l.queue.drop(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
