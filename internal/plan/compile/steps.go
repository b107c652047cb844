package compile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// keyFunc gives a record its new key.
type keyFunc func(*record.Record) (string, error)

// checkTimeOrder also expands the names in a copy of it.
func (c *Checked) checkTimeOrder() {
	d := &c.declared
	if d.History != 0 {
		d.Errorf("state.History is an option of state.ReadTable")
	}
	if d.Time == nil {
		return
	}
	expand := func(declared []string) (names []string) {
		for _, name := range declared {
			name, err := c.env.Topic(name)
			if err != nil {
				d.Errorf("%w", err)
			} else if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		return names
	}
	t := *d.Time
	t.After, t.FromPayload, t.MaxAhead = expand(t.After), d.Policy.EventTime == topology.FromPayload, cmp.Or(d.Policy.MaxAhead, plan.DefaultMaxAhead)
	d.Time, d.Feeds = &t, expand(d.Feeds)
	reads := len(d.Topics) > 0
	for _, rule := range []struct {
		broken bool
		reason string
	}{
		{d.Timings > 1, "listener.Lateness, OutOfOrder and ArrivalOrder contradict each other; keep one"},
		{d.Timings == 0 && reads, "to go by time it must know how late its topics' records can be; add listener.Lateness, " +
			"or listener.OutOfOrder for old records that are written now"},
		{d.Timings > 0 && !reads && len(t.After) > 0 && !t.Arrival, "it reads no topic, so listener.Lateness and OutOfOrder belong to the listeners that feed it"},
		{!reads && (len(d.Keys) > 0 || !d.Start.IsZero()), "it reads no topic, so listener.KeyBy, FromLatest and FromTime do not apply to it; its key is the one that the feeding listener passes to Emit"},
		{d.Pattern != "" || d.Partitions != nil && (t.Step || len(d.Feeds) > 0),
			"a watermark must know all of its inputs, so time order cannot go with listener.TopicPattern, nor a step with listener.Partitions"},
	} {
		if rule.broken {
			d.Errorf("%s", rule.reason)
		}
	}
	for _, feeder := range d.Outline().Split() {
		if err := plan.CheckName("group", feeder.Group); err != nil {
			d.Errorf("the listener that feeds it %s has too long a name: %w", feeder.Topics[0], err)
		}
	}
	c.compileKeys()
}

// compileKeys notes each function under its topic, or under none if it is for all.
func (c *Checked) compileKeys() {
	d := &c.declared
	c.keys = map[string]keyFunc{}
	for _, by := range d.Keys {
		topic, err := c.env.Expand(by.Policy.Topic)
		switch {
		case err != nil:
		case topic != "" && !slices.Contains(d.Topics, topic):
			d.Errorf("listener.KeyBy is for topic %s, which the listener does not read; add it to listener.Topics", topic)
		case c.keys[topic] != nil:
			d.Errorf("listener.KeyBy is given twice for the same records; give each a listener.InTopic")
		default:
			c.keys[topic], err = by.Compile(c.env, by.Policy.Formats.Or(d.Policy.Formats))
		}
		if err != nil {
			d.Errorf("listener.KeyBy: %w", err)
		}
	}
}

// split has a step read its own topic, and returns the listeners that feed it those which it has declared.
func (c *Checked) split(l *plan.Listener) []*plan.Listener {
	feeders := l.Split()
	for _, feeder := range feeders {
		key := c.keys[feeder.Topics[0]]
		if key == nil {
			key = c.keys[""]
		}
		h := passOn(l.Router.Of(c.env.FullName(feeder.Topics[0])), key, feeder.Feeds[0])
		feeder.Router = plan.Router{Fallback: h, Handlers: []*plan.Handler{h}}
	}
	if len(feeders) > 0 {
		for _, h := range l.Router.Handlers {
			showSources(h)
		}
	}
	return feeders
}

// passOn returns the handler that writes a record to a step's topic as it is, but for its key. The step's own
// router says what its time is, and whether it is wanted at all.
func passOn(router *plan.Router, key keyFunc, topic string) *plan.Handler {
	return &plan.Handler{
		Name: "KeyBy", Retry: plan.Retry{Attempts: 1}.Filled(),
		Filters: []func(*record.Record) bool{func(r *record.Record) bool { h, err := router.Route(r); return h != nil || err != nil }},
		EventTime: func(r *record.Record, now time.Time) (plan.Event, error) {
			h, err := router.Route(r)
			if h != nil && h.EventTime != nil {
				return h.EventTime(r, now)
			} else if err != nil && failure.Of(err).Kind == failure.Unavailable {
				return plan.Event{}, err
			}
			return plan.Event{}, nil
		},
		Handle: func(ctx context.Context, r *record.Record) error {
			out := &record.Out{Key: r.Key, Value: r.Value, Headers: deadletter.WithoutControl(r.Headers, []*record.Record{r}, false)}
			if _, err := router.Route(r); err != nil {
				return err
			} else if key != nil {
				text, err := key(r)
				if out.Key = []byte(text); err != nil {
					return err
				}
				// That was the former key's.
				out.Headers = slices.DeleteFunc(slices.Clone(out.Headers), func(h record.Header) bool { return h.Name == "__key_schema_id" })
			}
			return call.From(ctx).Emit(topic, out)
		},
	}
}

// showSources has a step's handler see each record in the topic that it was first written to, as its format must.
func showSources(h *plan.Handler) {
	inner := *h
	if h.Handle != nil {
		h.Handle = func(ctx context.Context, r *record.Record) error { return inner.Handle(ctx, order.AtSource(r)) }
	}
	if h.EventTime != nil {
		h.EventTime = func(r *record.Record, now time.Time) (plan.Event, error) {
			return inner.EventTime(order.AtSource(r), now)
		}
	}
	if h.PlainTime != nil {
		h.PlainTime = func(r *record.Record) time.Time { return inner.PlainTime(order.AtSource(r)) }
	}
	if h.Batch != nil {
		h.Batch = new(*h.Batch)
		h.Batch.Handle = func(ctx context.Context, records []*record.Record, errs []error) error {
			batch, shown := call.From(ctx).Batch, make([]*record.Record, len(records))
			for i, r := range records {
				shown[i] = order.AtSource(r)
				if event, has := batch.Events[r]; has {
					batch.Events[shown[i]] = event
				}
			}
			return inner.Batch.Handle(ctx, shown, errs)
		}
	}
	h.Filters = nil
	for _, filter := range inner.Filters {
		h.Filters = append(h.Filters, func(r *record.Record) bool { return filter(order.AtSource(r)) })
	}
}
