package console

import (
	"context"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/plan"
)

// report is what only a replica knows of itself. Replicas of neighbouring releases exchange it
// during a rollout, so fields are only ever added.
type report struct {
	ID      string `json:"id"`
	Version string `json:"version"`
	// Started, when its counters were 0, and At are epoch milliseconds by its own clock.
	Started  int64   `json:"started"`
	At       int64   `json:"at"`
	NotReady string  `json:"notReady"`
	Shares   []share `json:"shares"`
}

// share is one replica's part of a listener.
type share struct {
	Group      string      `json:"group"`
	Paused     bool        `json:"paused"`
	Parked     float64     `json:"parked"`
	Partitions []partition `json:"partitions"`
	Handlers   []handler   `json:"handlers"`
	// Written counts records by their topic.
	Written map[string]float64 `json:"written"`
	Stuck   []stuck            `json:"stuck"`
	// Watermarks has the earliest few, and is empty unless the listener is in time order.
	Watermarks []watermark `json:"watermarks"`
	// StandbyLag is in offsets of the changelog, and nil without standbys.
	StandbyLag *float64 `json:"standbyLag"`
}

type watermark struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// At is in epoch milliseconds, and 0 until there is one.
	At      int64  `json:"at"`
	Why     string `json:"why"`
	Waiting int    `json:"waiting"`
	// Stuck is set if a stuck key holds back the steps that the partition feeds. Key is for those who have the token.
	Stuck bool   `json:"stuck"`
	Key   string `json:"key"`
}

type handler struct {
	Name    string  `json:"name"`
	Handled float64 `json:"handled"`
	Errors  float64 `json:"errors"`
	// Attempts took Seconds together, and Within counts those under each of Bounds.
	Attempts uint64    `json:"attempts"`
	Seconds  float64   `json:"seconds"`
	Bounds   []float64 `json:"bounds"`
	Within   []uint64  `json:"within"`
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

func (c *Console) report(patience context.Context, unlocked bool) *report {
	r := &report{ID: c.self(), Version: c.Version, Started: c.started.UnixMilli(), NotReady: c.notReady(patience), Shares: []share{}}
	// A collector of the user's that fails leaves ours in the result.
	families, _ := c.Gatherer.Gather()
	r.At = time.Now().UnixMilli()
	for _, l := range c.listeners {
		r.Shares = append(r.Shares, l.share(series{families, l.Group}, unlocked))
	}
	return r
}

func (c *Console) notReady(patience context.Context) string {
	reason, f := c.readiness.get(patience, c.polls, func(ctx context.Context) (string, error) {
		if err := c.Ready(ctx); err != nil {
			return err.Error(), nil
		}
		return "", nil
	})
	if f.Trouble != "" || f.Age < 0 {
		return "its readiness checks have not answered yet"
	}
	return reason
}

func (l *watched) share(metrics series, unlocked bool) share {
	own := l.engine.OwnReport()
	s := share{Group: l.Group, Paused: l.Switch.Paused(), Partitions: partitionsOf(own.Partitions), Handlers: []handler{}, Written: map[string]float64{}, Stuck: []stuck{}, Watermarks: []watermark{}}
	for _, metric := range metrics.all("parked_keys") {
		s.Parked += metric.GetGauge().GetValue()
	}
	if own.Standby {
		s.StandbyLag = new(metrics.find("standby_lag_offsets", "listener", l.Group).GetGauge().GetValue())
	}
	outputs := l.outputs()
	if len(l.Stores) > 0 {
		outputs = append(outputs, output{Topic: l.fullName(l.Changelog())})
	}
	for _, o := range outputs {
		_, topic := plan.SplitTopic(o.Topic)
		s.Written[o.Topic] = metrics.find("records_written_total", "topic", topic).GetCounter().GetValue()
	}
	for _, r := range l.routes() {
		s.Handlers = append(s.Handlers, metrics.handler(r.Handler))
	}
	for _, record := range own.Stuck {
		s.Stuck = append(s.Stuck, stuckOf(record, unlocked))
	}
	for i, w := range own.Watermarks {
		const most = 12
		if i >= most && w.Key == nil {
			continue
		}
		shown := watermark{Topic: w.Topic, Partition: w.Partition, At: max(0, w.Watermark.UnixMilli()), Why: w.Why, Waiting: w.Waiting, Stuck: w.Key != nil}
		if unlocked {
			shown.Key = printable(w.Key, 500)
		}
		s.Watermarks = append(s.Watermarks, shown)
	}
	return s
}

func stuckOf(in engine.Stuck, unlocked bool) stuck {
	const limit = 500
	r := in.Record
	s := stuck{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Failures: in.Failures, Cause: in.Cause, Running: in.Running.Seconds(), Parked: in.Parked}
	if unlocked {
		s.Key, s.Payload = printable(r.Key, limit), printable(r.Value, limit)
		if in.Err != nil {
			s.Error = printable([]byte(in.Err.Error()), limit)
		}
	}
	return s
}

// series are one listener's metrics.
type series struct {
	families []*dto.MetricFamily
	listener string
}

func (s series) handler(name string) handler {
	times := s.find("handler_seconds", "handler", name).GetHistogram()
	h := handler{Name: name, Attempts: times.GetSampleCount(), Seconds: times.GetSampleSum(), Bounds: []float64{}, Within: []uint64{},
		Handled: s.find("records_handled_total", "handler", name).GetCounter().GetValue(),
		Errors:  s.find("handler_errors_total", "handler", name).GetCounter().GetValue()}
	for _, bucket := range times.GetBucket() {
		h.Bounds, h.Within = append(h.Bounds, bucket.GetUpperBound()), append(h.Within, bucket.GetCumulativeCount())
	}
	return h
}

func (s series) all(name string) (found []*dto.Metric) {
	for _, family := range s.families {
		if family.GetName() != "headwater_"+name {
			continue
		}
		for _, metric := range family.GetMetric() {
			if hasLabel(metric, "listener", s.listener) {
				found = append(found, metric)
			}
		}
	}
	return found
}

// find returns nil if there is no such metric.
func (s series) find(name, label, value string) *dto.Metric {
	for _, metric := range s.all(name) {
		if hasLabel(metric, label, value) {
			return metric
		}
	}
	return nil
}

func hasLabel(metric *dto.Metric, name, value string) bool {
	for _, label := range metric.GetLabel() {
		if label.GetName() == name {
			return label.GetValue() == value
		}
	}
	return false
}
