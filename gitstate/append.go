package gitstate

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/githarness/githarness/internal/fault"
)

// patience bounds how long a write waits for the clone's lock, and how long it
// goes on retrying against other clones.
const patience = 2 * time.Minute

// Request asks for events to be appended, all or none.
type Request struct {
	Events []Event
	// Deferrable lets the request wait in the offline queue when the remote
	// cannot be reached. It suits events that nothing in the log can refuse.
	Deferrable bool
}

// Receipt says what became of a Request.
type Receipt struct {
	// Entries are the requested events as the rules planned them. There are
	// none if there was nothing to do.
	Entries []Entry
	// Queued is why the events wait in the offline queue, or nil if they are in
	// the log.
	Queued error
	// Published says that this write first put a local log on the remote.
	Published bool
	// View is the log with the events in it, or queued on top of it.
	View *View
}

// Append publishes a request, together with all that is queued in this clone.
// It returns once the events are in the log exactly once, or the rules have
// refused them on a fresh view. The error CodeUnknown means that neither is
// known yet; the next call that reaches the remote settles it.
func (l *Log) Append(ctx context.Context, request Request) (Receipt, error) {
	own, err := l.ticket(request)
	if err != nil {
		return Receipt{}, err
	}
	if own.Deferred && l.repo.options.Offline {
		return l.deferTicket(ctx, own, fault.Remote.New(CodeUnreachable, "working offline"))
	}
	p := &publisher{Log: l, own: own, began: time.Now()}
	if err = p.join(ctx); err == nil {
		return Receipt{Entries: own.published, View: p.view, Published: p.published}, nil
	}
	if own.Deferred && (fault.Is(err, CodeUnreachable) || p.doubt || errors.Is(err, context.Canceled)) {
		return l.deferTicket(context.WithoutCancel(ctx), own, err)
	}
	if p.doubt {
		return Receipt{}, fault.Remote.New(CodeUnknown, "it is unknown whether this %s reached %s: the push was cut short",
			own.Events[0].Kind, l.Remote).With(fault.From(err).Details...).
			Next("do not rely on it yet; githarness sync settles it, as does the next write")
	}
	return Receipt{}, cmp.Or(l.queue.drop(own), err)
}

// Defer puts a deferrable request in the queue, to ride on the next push. With
// no remote it is appended at once.
func (l *Log) Defer(ctx context.Context, events ...Event) (Receipt, error) {
	if l.Remote == "" {
		return l.Append(ctx, Request{Events: events})
	}
	own, err := l.ticket(Request{Events: events, Deferrable: true})
	if err != nil {
		return Receipt{}, err
	}
	return l.deferTicket(ctx, own, fault.Remote.New("deferred", "it rides on the next push"))
}

func (l *Log) ticket(request Request) (*ticket, error) {
	if len(request.Events) == 0 {
		return nil, errors.New("append to the log: the request has no events")
	}
	events := slices.Clone(request.Events)
	for i := range events {
		e := &events[i]
		e.ID, e.Time = cmp.Or(e.ID, NewID()), l.Now().UTC().Truncate(time.Millisecond)
		if err := e.Check(); err != nil {
			return nil, err
		}
	}
	return newTicket(events, request.Deferrable && l.Remote != ""), nil
}

// deferTicket leaves a ticket in the queue if the last known view accepts it.
func (l *Log) deferTicket(ctx context.Context, t *ticket, why error) (Receipt, error) {
	receipt := Receipt{Queued: why}
	view, err := l.Read(ctx)
	if fault.Is(err, CodeUnreachable) {
		view, err = l.view(ctx, Commit{}, false)
	}
	if err != nil {
		return Receipt{}, err
	}
	receipt.View = view
	queued := map[string]Entry{}
	for _, entry := range view.Queued {
		queued[entry.ID] = entry
	}
	if receipt.Entries = t.own(queued); len(receipt.Entries) > 0 {
		return receipt, nil
	}
	events, err := l.Rules.Decide(view.State, l.Now(), t.Events...)
	if receipt.Entries = l.unpublished(events); err != nil || len(events) == 0 {
		return Receipt{View: view}, cmp.Or(l.queue.drop(t), err)
	}
	if t.stored { // and gone from the queue, so another process has just published it
		return receipt, nil
	}
	if err := cmp.Or(os.MkdirAll(l.queue.dir, 0o777), l.queue.save(t)); err != nil {
		return Receipt{}, l.repo.WriteError("queue the request", err)
	}
	return receipt, nil
}

// join takes the lock and publishes. If another process holds it, the ticket
// waits in the queue where that process, or the next, may publish it.
func (p *publisher) join(ctx context.Context) error {
	lock, err := p.newCloneLock()
	if err != nil {
		return err
	}
	held, err := lock.try()
	if err == nil && !held {
		held, err = p.await(ctx, lock)
	}
	if held {
		defer lock.release()
	}
	switch {
	case err != nil:
		return err
	case !p.own.settled:
		return p.publish(ctx)
	}
	// The publisher moves the verified ref a moment after it leaves the result.
	tip, err := p.repo.Commit(ctx, string(p.own.published[len(p.own.published)-1].Commit))
	if err == nil {
		p.view, err = p.Log.view(ctx, tip, true)
	}
	return err
}

func (p *publisher) await(ctx context.Context, lock cloneLock) (held bool, err error) {
	if p.Remote == "" {
		return lock.wait(ctx, patience, func() bool { return false })
	}
	waiting := newLock(p.queue.path(p.own, waitSuffix))
	if err := cmp.Or(waiting.Lock(), p.queue.save(p.own)); err != nil {
		return false, p.repo.WriteError("queue the request", err)
	}
	held, err = lock.wait(ctx, min(patience, 8*p.repo.options.Timeout), func() bool { return p.queue.collect(p.own) })
	// A publisher marks a ticket as sent and then checks that it is still
	// awaited. Here the order is the reverse, so one of the two sees the other.
	_ = waiting.Unlock()
	loadErr := p.queue.load(p.own)
	if p.queue.collect(p.own) {
		err = nil
	}
	p.doubt = err != nil && (p.own.SentOn != "" || loadErr != nil)
	_ = os.Remove(p.queue.path(p.own, waitSuffix))
	_ = os.Remove(p.queue.path(p.own, doneSuffix))
	return held, err
}

// Synced is the result of Sync.
type Synced struct {
	View      *View
	Sent      int  // events that left the queue
	Published bool // a local log was first put on the remote
	// Refused are files that hold queued requests which the rules refused.
	Refused []string
}

// Sync publishes what is queued, settles any push in doubt, and returns a fresh view.
func (l *Log) Sync(ctx context.Context) (Synced, error) {
	p := &publisher{Log: l, began: time.Now()}
	err := l.locked(ctx, patience, func() error { return p.publish(ctx) })
	synced := Synced{View: p.view, Sent: p.sent, Published: p.published}
	for _, t := range l.queue.named(refusedSuffix) {
		synced.Refused = append(synced.Refused, l.queue.path(t, refusedSuffix))
	}
	return synced, err
}

// Create starts the log unless it exists, and reports whether it did.
func (l *Log) Create(ctx context.Context) (created bool, synced Synced, err error) {
	p := &publisher{Log: l, began: time.Now(), create: true}
	err = l.locked(ctx, patience, func() error { return p.publish(ctx) })
	return p.created, Synced{View: p.view, Sent: p.sent, Published: p.published}, err
}
