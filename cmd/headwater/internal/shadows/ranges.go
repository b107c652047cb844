package shadows

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/shadow"
	"github.com/headwater/headwater/internal/task/ledger"
)

// Both sides run on while they are compared, and neither says which input a record has come of. So each has a range of
// records that must have a counterpart, within a wider one in which those are looked for.

// extent is one side's records of one output.
type extent struct {
	topic       string
	wide, exact remote.Spans
}

// zone is where in its side's extent a record lies.
type zone int

const (
	exact zone = iota
	early
	late
)

func (e extent) zoneOf(r *kgo.Record) zone {
	switch span, known := e.exact[r.Partition]; {
	case known && r.Offset < span.Start:
		return early
	case known && r.Offset < span.End:
		return exact
	}
	return late
}

// output is a topic that the shadow writes to, as production and the shadow have it.
type output struct {
	name  string
	sides [2]extent
}

const production, ours = 0, 1

func (s *Shadow) start(ctx context.Context, c *remote.Cluster) (start shadow.Start, _ error) {
	spans, err := c.Spans(ctx, s.own(shadow.StartTopic))
	if errors.Is(err, remote.ErrNoTopic) {
		return start, fmt.Errorf("there is no shadow %s: check its name and KAFKA_PREFIX; `headwater shadow list` shows all", s.Name)
	} else if err == nil {
		err = c.Read(ctx, s.own(shadow.StartTopic), spans, func(r *kgo.Record) (err error) {
			start, err = shadow.ParseStart(r.Value)
			return err
		})
	}
	if err == nil && start.Version == 0 {
		err = fmt.Errorf("shadow %s is still copying production's state", s.Name)
	}
	return start, err
}

// outputs returns once each side has handled all that the other had at the call, and the time to settle has passed.
func (s *Shadow) outputs(ctx context.Context, c *remote.Cluster, o Options) (all []*output, _ error) {
	start, err := s.start(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, topic := range s.Topics {
		state := slices.ContainsFunc(s.Groups, func(group string) bool { return c.Naming.Changelog(group) == topic })
		if !state && !slices.Contains(start.Own, topic) && (len(o.Topics) == 0 || slices.Contains(o.Topics, topic)) {
			all = append(all, &output{topic, [2]extent{{topic: topic}, {topic: s.own(topic)}}})
		}
	}
	if i := slices.IndexFunc(o.Topics, func(topic string) bool {
		return !slices.ContainsFunc(all, func(o *output) bool { return o.name == topic })
	}); i >= 0 {
		return nil, fmt.Errorf("shadow %s has no output %s", s.Name, o.Topics[i])
	}
	measure := func(into func(*extent) *remote.Spans) error {
		for _, out := range all {
			for i := range out.sides {
				spans, err := c.StableSpans(ctx, out.sides[i].topic)
				if *into(&out.sides[i]) = spans; err != nil && !errors.Is(err, remote.ErrNoTopic) {
					return err
				}
			}
		}
		return nil
	}
	if err := measure(func(e *extent) *remote.Spans { return &e.exact }); err != nil {
		return nil, err
	}
	// At least once, commits follow their emits. Timers on the wall clock need no record at all.
	if clock.Sleep(ctx, o.Settle/2); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err := s.awaitEachOther(ctx, c, o); err != nil {
		return nil, err
	}
	clock.Sleep(ctx, o.Settle/2)
	if err := measure(func(e *extent) *remote.Spans { return &e.wide }); err != nil {
		return nil, err
	}
	for _, out := range all {
		if err := out.cutAtStart(ctx, c, start); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// cutAtStart leaves out what production had written before the shadow began.
func (o *output) cutAtStart(ctx context.Context, c *remote.Cluster, start shadow.Start) error {
	theirs := &o.sides[production]
	edges, noted := start.Outputs[o.name]
	if !noted && len(theirs.wide) > 0 {
		// A later build of the shadow has brought this output.
		var at remote.Position
		if err := at.UnmarshalText([]byte(start.Time.Format(time.RFC3339Nano))); err != nil {
			return err
		}
		since, err := c.From(ctx, o.name, theirs.wide, at)
		if edges = map[int32]shadow.Edge{}; err != nil {
			return err
		}
		for p, span := range since {
			edges[p] = shadow.Edge{From: span.Start, Until: span.Start}
		}
	}
	expired := false
	for p, span := range theirs.wide {
		expired = expired || span.Start > edges[p].From
		theirs.wide[p] = inspect.Span{Start: edges[p].From, End: span.End}
		theirs.exact[p] = inspect.Span{Start: edges[p].Until, End: theirs.exact[p].End}
	}
	for _, span := range o.sides[ours].wide {
		expired = expired || span.Start > 0
	}
	if expired {
		return fmt.Errorf("retention has deleted records of %s since the shadow began; name the other outputs with --topic, or remove the shadow and start it again", o.name)
	}
	return nil
}

func (s *Shadow) awaitEachOther(ctx context.Context, c *remote.Cluster, o Options) error {
	deadline := time.Now().Add(o.Wait)
	for _, name := range s.Groups {
		if err := s.await(ctx, c, name, deadline, o.Settle); err != nil && !errors.Is(err, remote.ErrNoGroup) {
			return err
		}
	}
	return nil
}

// await returns once each side of a group has finished what the other had at the call.
func (s *Shadow) await(ctx context.Context, c *remote.Cluster, name string, deadline time.Time, settle time.Duration) error {
	var targets, last [2]remote.Group
	var ends remote.Group
	for moved := (time.Time{}); ; {
		theirs, err := c.Group(ctx, name)
		own, ownErr := c.Group(ctx, s.own(name))
		now := [2]remote.Group{theirs, own}
		if err = errors.Join(err, ownErr); err == nil && moved.IsZero() {
			targets = now
			ends, err = stepEnds(ctx, c, theirs)
		}
		if err != nil {
			return err
		} else if !reflect.DeepEqual(theirs.Commits, last[production].Commits) || !reflect.DeepEqual(own.Commits, last[ours].Commits) {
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
			return errors.Join(fmt.Errorf("%s is still behind in group %s, at %s; see whether it runs and has a stuck key, or raise --wait", who, name, place), ctx.Err())
		}
	}
}

// stepEnds returns, as a group's commits, the ends of its topics that lie between two steps.
func stepEnds(ctx context.Context, c *remote.Cluster, group remote.Group) (remote.Group, error) {
	ends := remote.Group{Commits: map[string]map[int32]int64{}}
	for _, topic := range slices.DeleteFunc(group.Topics(), func(topic string) bool { return !strings.HasSuffix(topic, plan.StepSuffix) }) {
		spans, err := c.StableSpans(ctx, topic)
		if err != nil {
			return ends, err
		}
		ends.Commits[topic] = map[int32]int64{}
		for p, span := range spans {
			ends.Commits[topic][p] = span.End
		}
	}
	return ends, nil
}

// behind names a record that the target has finished and the group has not, if there is one.
func behind(group, target remote.Group) string {
	for topic, commits := range target.Commits {
		for p, offset := range commits {
			own, reads := group.Commits[topic][p]
			goal, _ := ledger.Restore(offset, target.Metadata[topic][p])
			book, _ := ledger.Restore(own, group.Metadata[topic][p])
			open := goal.Unfinished()
			for _, at := range append(book.Unfinished(), book.End()) {
				if reads && at < goal.End() && (at == book.End() || !slices.Contains(open, at)) {
					return fmt.Sprintf("%s/%d:%d", topic, p, at)
				}
			}
		}
	}
	return ""
}
