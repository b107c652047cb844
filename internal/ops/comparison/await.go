package comparison

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
)

// ErrBehind is wrapped by the error about a side that has not caught up within [Options.Wait].
var ErrBehind = errors.New("see whether it runs and has a stuck key")

func (s Shadow) awaitEachOther(ctx context.Context, c Cluster, o Options) error {
	deadline := time.Now().Add(o.Wait)
	for _, name := range s.Groups {
		if err := s.await(ctx, c, name, deadline, o.Settle); err != nil {
			return err
		}
	}
	return nil
}

// await returns once each side of a group has finished what the other had at the call.
func (s Shadow) await(ctx context.Context, c Cluster, name string, deadline time.Time, settle time.Duration) error {
	var targets, last [2]Commits
	var ends Commits
	for moved := (time.Time{}); ; {
		theirs, err := c.Commits(ctx, name)
		own, ownErr := c.Commits(ctx, s.own(name))
		now := [2]Commits{theirs, own}
		if err = errors.Join(err, ownErr); err == nil && moved.IsZero() {
			targets, moved = now, time.Now()
			ends, err = stepEnds(ctx, c, theirs)
		}
		if sameOffset := func(a, b Commit) bool { return a.Offset == b.Offset }; err != nil {
			return err
		} else if !maps.EqualFunc(theirs, last[production], sameOffset) || !maps.EqualFunc(own, last[ours], sameOffset) {
			moved, last = time.Now(), now
		}
		var who, place string
		for side, called := range []string{production: "production", ours: "the shadow"} {
			at := behind(now[side], targets[1-side])
			// A step's commit hides what it has finished out of the order of offsets. So it must pass all there was, or stand still.
			if at == "" && time.Since(moved) < settle {
				at = behind(now[side], ends)
			}
			if at != "" {
				who, place = called, at
			}
		}
		if place == "" {
			return nil
		} else if time.Now().After(deadline) || !clock.Sleep(ctx, 200*time.Millisecond) {
			return errors.Join(fmt.Errorf("%s is still behind in group %s, at %s; %w", who, name, place, ErrBehind), ctx.Err())
		}
	}
}

// stepEnds returns, as a group's commits, the ends of its topics that lie between two steps.
func stepEnds(ctx context.Context, c Cluster, group Commits) (Commits, error) {
	ends := Commits{}
	for id := range group {
		if _, known := ends[id]; known || !strings.HasSuffix(id.Topic, plan.StepSuffix) {
			continue
		}
		spans, err := c.StableSpans(ctx, id.Topic)
		if err != nil {
			return nil, err
		}
		for p, span := range spans {
			ends[record.TopicPartition{Topic: id.Topic, Partition: p}] = Commit{Offset: span.High}
		}
	}
	return ends, nil
}

// behind names a record that the target has finished and the group has not, if there is one.
func behind(group, target Commits) string {
	for id, commit := range target {
		own, reads := group[id]
		goal, _ := ledger.Restore(commit.Offset, commit.Metadata)
		book, _ := ledger.Restore(own.Offset, own.Metadata)
		open := goal.Unfinished()
		for _, at := range append(book.Unfinished(), book.End()) {
			if reads && at < goal.End() && (at == book.End() || !slices.Contains(open, at)) {
				return fmt.Sprintf("%s/%d:%d", id.Topic, id.Partition, at)
			}
		}
	}
	return ""
}
