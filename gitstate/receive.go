package gitstate

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ClockTolerance is how far an event's time may be from a server's own clock.
const ClockTolerance = 5 * time.Minute

// Receive judges, on a server, a push that moves the log from one commit to
// another. The log may only grow, and each new event is replayed. Events that
// are happening now, as opposed to those that a repair or a first publication
// brings from the past, must also be on time, pass inspect, and hold under the
// current rules.
func (l *Log) Receive(ctx context.Context, from, to ID, current Rules, inspect func(Entry) error) error {
	if to == "" {
		return errors.New("the log cannot be deleted")
	}
	if from != "" {
		if grows, err := l.repo.IsAncestor(ctx, from, to); err != nil {
			return err
		} else if !grows {
			return errors.New("the log cannot be rewritten, only appended to")
		}
	}
	pushed, historic := Range{Tips: []ID{to}, Except: []ID{from}}, from == ""
	err := l.replayPush(ctx, pushed, func(e Entry) error {
		historic = historic || e.Kind == kindRepair
		if ahead := e.Time.Sub(l.Now()); ahead > ClockTolerance {
			return fmt.Errorf("its time is %s ahead of the server's clock; set the clock right", ahead.Round(time.Second))
		}
		return e.Check()
	})
	if err != nil || historic {
		return err
	}
	strict := *l
	strict.Rules = current
	return strict.replayPush(ctx, pushed, func(e Entry) error {
		if behind := l.Now().Sub(e.Time); behind > ClockTolerance {
			return fmt.Errorf("its time is %s behind the server's clock; set the clock right", behind.Round(time.Second))
		}
		return inspect(e)
	})
}

func (l *Log) replayPush(ctx context.Context, g Range, inspect func(Entry) error) error {
	replayed, err := l.Replay(ctx, g, inspect)
	if problems := replayed.Open(); err == nil && len(problems) > 0 {
		return fmt.Errorf("commit %s of the log: %s", problems[0].Commit.Short(), problems[0].Message)
	}
	return err
}
