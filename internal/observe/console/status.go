package console

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/plan"
)

// status is what page/types.d.ts describes. Only the page reads it.
type status struct {
	Service   string     `json:"service"`
	Version   string     `json:"version"`
	Replica   string     `json:"replica"`
	At        int64      `json:"at"`
	Lockable  bool       `json:"lockable"`
	Unlocked  bool       `json:"unlocked"`
	Listeners []listener `json:"listeners"`
}

type listener struct {
	Group       string      `json:"group"`
	ExactlyOnce bool        `json:"exactlyOnce"`
	Paused      bool        `json:"paused"`
	NotReady    string      `json:"notReady"`
	Unreachable string      `json:"unreachable"`
	Topics      []string    `json:"topics"`
	Handlers    []handler   `json:"handlers"`
	Stores      []string    `json:"stores"`
	Changelog   *output     `json:"changelog"`
	Outputs     []output    `json:"outputs"`
	Partitions  []partition `json:"partitions"`
	Stuck       []stuck     `json:"stuck"`
}

type handler struct {
	Name    string  `json:"name"`
	Takes   string  `json:"takes"`
	Handled float64 `json:"handled"`
	Errors  float64 `json:"errors"`
	// Attempts took Seconds together, and Within counts those under each of Bounds.
	Attempts uint64    `json:"attempts"`
	Seconds  float64   `json:"seconds"`
	Bounds   []float64 `json:"bounds"`
	Within   []uint64  `json:"within"`
}

type output struct {
	Topic   string  `json:"topic"`
	Exit    bool    `json:"exit"`
	Written float64 `json:"written"`
}

type partition struct {
	Topic     string  `json:"topic"`
	Partition int32   `json:"partition"`
	Owner     string  `json:"owner"`
	Lag       int64   `json:"lag"`
	State     string  `json:"state"`
	Restored  float64 `json:"restored"`
}

type stuck struct {
	Topic     string  `json:"topic"`
	Partition int32   `json:"partition"`
	Offset    int64   `json:"offset"`
	Failures  int     `json:"failures"`
	Cause     string  `json:"cause"`
	Running   float64 `json:"running"`
	Parked    bool    `json:"parked"`
	// The rest is for those who have the token. An error's text can quote the record.
	Key     string `json:"key"`
	Payload string `json:"payload"`
	Error   string `json:"error"`
}

func (c *Console) status(ctx context.Context, unlocked bool) status {
	reports := c.look(ctx)
	// A collector of the user's that fails leaves ours in the result.
	families, _ := c.Gatherer.Gather()
	s := status{c.Service, c.Version, c.Replica, time.Now().UnixMilli(), c.Token != "", unlocked, []listener{}}
	for i, report := range reports {
		l := c.listener(report, series{families, report.Listener.Group})
		if err := c.Engines[i].Ready(); err != nil {
			l.NotReady = err.Error()
		}
		for _, p := range report.Partitions {
			l.Partitions = append(l.Partitions, partition{p.Topic, p.Partition, p.Owner, p.Lag, p.State, p.Restored})
		}
		for _, record := range report.Stuck {
			l.Stuck = append(l.Stuck, stuckOf(record, unlocked))
		}
		s.Listeners = append(s.Listeners, l)
	}
	slices.SortFunc(s.Listeners, func(a, b listener) int { return cmp.Compare(a.Group, b.Group) })
	return s
}

func (c *Console) listener(report engine.Report, metrics series) listener {
	declared := report.Listener
	l := listener{Group: declared.Group, ExactlyOnce: declared.ExactlyOnce, Paused: declared.Switch.Paused(),
		Stores: []string{}, Outputs: []output{}, Partitions: []partition{}, Stuck: []stuck{}}
	if errors.Is(report.Unreachable, context.DeadlineExceeded) {
		l.Unreachable = "no answer within 2 s"
	} else if report.Unreachable != nil {
		l.Unreachable = report.Unreachable.Error()
	}
	written := func(topic string, exit bool) output {
		full := c.Env.FullName(topic)
		return output{full, exit, metrics.find("records_written_total", full).GetCounter().GetValue()}
	}
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(declared.Outputs))) {
		l.Outputs = append(l.Outputs, written(topic, false))
	}
	for _, topic := range declared.Topics {
		l.Topics = append(l.Topics, c.Env.FullName(topic))
		for _, exit := range slices.Compact(declared.Exits(topic)) {
			l.Outputs = append(l.Outputs, written(exit, true))
		}
	}
	if declared.Pattern != "" {
		l.Topics = []string{declared.Pattern}
	}
	for _, store := range declared.Stores {
		l.Stores, l.Changelog = append(l.Stores, store.Name), new(written(declared.Changelog(), false))
	}
	l.Handlers = handlersOf(&declared.Router, metrics)
	return l
}

// handlersOf has one entry for a method that takes several types, as the metrics do.
func handlersOf(router *plan.Router, metrics series) (all []handler) {
	for _, h := range router.Handlers {
		if slices.ContainsFunc(all, func(other handler) bool { return other.Name == h.Name }) {
			continue
		}
		var takes []string
		for value, other := range router.ByValue {
			if other.Name == h.Name {
				takes = append(takes, value)
			}
		}
		slices.Sort(takes)
		times := metrics.find("handler_seconds", h.Name).GetHistogram()
		entry := handler{Name: h.Name, Takes: strings.Join(takes, ", "), Attempts: times.GetSampleCount(), Seconds: times.GetSampleSum(),
			Handled: metrics.find("records_handled_total", h.Name).GetCounter().GetValue(),
			Errors:  metrics.find("handler_errors_total", h.Name).GetCounter().GetValue()}
		for _, bucket := range times.GetBucket() {
			entry.Bounds, entry.Within = append(entry.Bounds, bucket.GetUpperBound()), append(entry.Within, bucket.GetCumulativeCount())
		}
		all = append(all, entry)
	}
	return all
}

func stuckOf(in engine.Stuck, unlocked bool) stuck {
	r := in.Record
	s := stuck{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Failures: in.Failures, Cause: in.Cause, Running: in.Running.Seconds(), Parked: in.Parked}
	if unlocked {
		s.Key, s.Payload = clip(r.Key), clip(r.Value)
		if in.Err != nil {
			s.Error = clip([]byte(in.Err.Error()))
		}
	}
	return s
}

func clip(text []byte) string {
	const limit = 500
	if len(text) > limit {
		return string(text[:limit]) + "…"
	}
	return string(text)
}

// series are one listener's metrics.
type series struct {
	families []*dto.MetricFamily
	listener string
}

// find returns the metric whose label besides the listener has that value, or nil.
func (s series) find(name, value string) *dto.Metric {
	for _, family := range s.families {
		if family.GetName() != "headwater_"+name {
			continue
		}
		for _, metric := range family.GetMetric() {
			if !slices.ContainsFunc(metric.GetLabel(), func(l *dto.LabelPair) bool {
				return l.GetName() == "listener" && l.GetValue() != s.listener || l.GetName() != "listener" && l.GetValue() != value
			}) {
				return metric
			}
		}
	}
	return nil
}
