package comparison

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/shadow"
)

// Both sides run on while they are compared, and neither says which input a record has come of. So each has a range of
// records that must have a counterpart, within a wider one in which those are looked for.

// extent is one side's records of one output.
type extent struct {
	topic       string
	wide, exact letters.Spans
}

// zone is where in its side's extent a record lies.
type zone int

const (
	exact zone = iota
	early
	late
)

func (e extent) zoneOf(r *record.Record) zone {
	switch span, known := e.exact[r.Partition]; {
	case known && r.Offset < span.Low:
		return early
	case known && r.Offset < span.High:
		return exact
	}
	return late
}

// output is a topic that the shadow writes to, as production and the shadow have it.
type output struct {
	name  string
	sides [2]extent
}

func (o *output) offsets() (n int64) {
	for _, side := range o.sides {
		for _, span := range side.wide {
			n += max(0, span.High-span.Low)
		}
	}
	return n
}

// ErrExpired is wrapped by the error about an output that is no longer whole.
var ErrExpired = errors.New("remove the shadow and start it again")

const production, ours = 0, 1

func (s Shadow) start(ctx context.Context, c Cluster) (start shadow.Start, _ error) {
	spans, err := c.StableSpans(ctx, s.own(shadow.StartTopic))
	if errors.Is(err, letters.ErrNoTopic) {
		return start, fmt.Errorf("there is no shadow %s: check its name and KAFKA_PREFIX; `headwater shadow list` shows all", s.Name)
	} else if err == nil {
		err = c.Read(ctx, s.own(shadow.StartTopic), spans, func(r *record.Record) (err error) {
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
func (s Shadow) outputs(ctx context.Context, c Cluster, o Options) (all []*output, _ error) {
	start, err := s.start(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, topic := range s.Topics {
		state := slices.ContainsFunc(s.Groups, func(group string) bool { return s.Naming.Changelog(group) == topic })
		if !state && !slices.Contains(start.Own, topic) && (len(o.Topics) == 0 || slices.Contains(o.Topics, topic)) {
			all = append(all, &output{topic, [2]extent{{topic: topic}, {topic: s.own(topic)}}})
		}
	}
	if i := slices.IndexFunc(o.Topics, func(topic string) bool {
		return !slices.ContainsFunc(all, func(o *output) bool { return o.name == topic })
	}); i >= 0 {
		return nil, fmt.Errorf("shadow %s has no output %s", s.Name, o.Topics[i])
	}
	measure := func(into func(*extent) *letters.Spans) error {
		for _, out := range all {
			for i := range out.sides {
				spans, err := c.StableSpans(ctx, out.sides[i].topic)
				if *into(&out.sides[i]) = spans; err != nil && !errors.Is(err, letters.ErrNoTopic) {
					return err
				}
			}
		}
		return nil
	}
	if err := measure(func(e *extent) *letters.Spans { return &e.exact }); err != nil {
		return nil, err
	}
	// At least once, commits follow their emits. Timers on the wall clock need no record at all.
	if clock.Sleep(ctx, o.Settle/2); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err := s.awaitEachOther(ctx, c, o); err != nil {
		return nil, err
	}
	clock.Sleep(ctx, o.Settle/2)
	if err := measure(func(e *extent) *letters.Spans { return &e.wide }); err != nil {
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
func (o *output) cutAtStart(ctx context.Context, c Cluster, start shadow.Start) error {
	theirs := &o.sides[production]
	edges, noted := start.Outputs[o.name]
	if !noted && len(theirs.wide) > 0 {
		// A later build of the shadow has brought this output.
		since, err := c.Since(ctx, o.name, theirs.wide, start.Time)
		if edges = map[int32]shadow.Edge{}; err != nil {
			return err
		}
		for p, span := range since {
			edges[p] = shadow.Edge{From: span.Low, Until: span.Low}
		}
	}
	expired := false
	for p, span := range theirs.wide {
		expired = expired || span.Low > edges[p].From
		theirs.wide[p] = kafka.Bounds{Low: edges[p].From, High: span.High}
		theirs.exact[p] = kafka.Bounds{Low: edges[p].Until, High: theirs.exact[p].High}
	}
	for _, span := range o.sides[ours].wide {
		expired = expired || span.Low > 0
	}
	if expired {
		return fmt.Errorf("retention has deleted records of %s since the shadow began; %w", o.name, ErrExpired)
	}
	return nil
}
