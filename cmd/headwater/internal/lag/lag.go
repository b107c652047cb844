package lag

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/ops/peer"
)

// Pace is a lag and its movement, in offsets and offsets a second.
type Pace struct {
	Lag         int64   `json:"lag"`
	ProduceRate float64 `json:"produce_rate"`
	ConsumeRate float64 `json:"consume_rate"`
	// CatchUpSeconds is nil if the lag is not shrinking.
	CatchUpSeconds *float64 `json:"catch_up_seconds"`
	// Unknown, unless empty, says why Lag may not be what is left to do.
	Unknown string `json:"unknown,omitempty"`
}

func (p *Pace) estimate() {
	p.ProduceRate, p.ConsumeRate = round(p.ProduceRate), round(p.ConsumeRate)
	if p.Unknown != "" {
		return
	} else if p.Lag == 0 {
		p.CatchUpSeconds = new(0.0)
	} else if gain := p.ConsumeRate - p.ProduceRate; gain > 0 {
		p.CatchUpSeconds = new(round(float64(p.Lag) / gain))
	}
}

func round(x float64) float64 { return math.Round(x*100) / 100 }

// Partition is one of those that a group reads.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Owner is a member's client id. It and Commit are nil where there is none.
	Owner  *string `json:"owner"`
	Commit *int64  `json:"commit"`
	End    int64   `json:"end"`
	Pace
}

// Report is a group at one moment.
type Report struct {
	Group   string    `json:"group"`
	Time    time.Time `json:"time"`
	Members int       `json:"members"`
	Pace
	Partitions []Partition `json:"partitions"`

	// at is Time with the monotonic clock.
	at time.Time
}

type place struct {
	topic     string
	partition int32
}

// Measure looks at a group. The rates are those since an earlier report, which may be nil.
func Measure(ctx context.Context, c *remote.Cluster, name string, earlier *Report) (*Report, error) {
	group, err := c.Group(ctx, name)
	if err != nil {
		return nil, err
	}
	r := &Report{Group: name, Time: time.Now().UTC().Truncate(time.Millisecond), Members: len(group.Members), Partitions: []Partition{}, at: time.Now()}
	owners := map[place]*string{}
	for _, m := range group.Members {
		for topic, partitions := range m.Partitions {
			for _, p := range partitions {
				name, _ := peer.Parse(m.ClientID)
				owners[place{topic, p}] = &name
			}
		}
	}
	for _, topic := range group.Topics() {
		spans, err := c.Spans(ctx, topic)
		if err != nil && !errors.Is(err, remote.ErrNoTopic) {
			return nil, err
		} else if err != nil {
			r.Unknown = "topic " + topic + " does not exist"
		}
		first := len(r.Partitions)
		for _, number := range spans.Partitions() {
			span := spans[number]
			p := Partition{Topic: topic, Partition: number, Owner: owners[place{c.Full(group.Leader(topic)), number}], End: span.End}
			commit, committed := group.Commits[topic][number]
			if p.Lag = max(0, span.End-max(span.Start, commit)); committed {
				p.Commit = &commit
			}
			switch {
			case commit > span.End:
				p.Unknown = "the commit is past the end"
			case commit < span.Start && p.Lag == 0:
				p.Unknown = "records were deleted before a commit passed them"
			}
			r.Partitions = append(r.Partitions, p)
		}
		if err := passMarks(ctx, c, topic, r.Partitions[first:]); err != nil {
			return nil, err
		}
		for _, p := range r.Partitions[first:] {
			r.Unknown = cmp.Or(r.Unknown, p.Unknown)
		}
	}
	if len(r.Partitions) == 0 {
		r.Unknown = cmp.Or(r.Unknown, "the group has neither partitions nor commits under this KAFKA_PREFIX")
	}
	r.compare(earlier)
	return r, nil
}

func (r *Report) compare(earlier *Report) {
	before := map[place]Partition{}
	if earlier != nil {
		for _, p := range earlier.Partitions {
			before[place{p.Topic, p.Partition}] = p
		}
	}
	for i := range r.Partitions {
		p := &r.Partitions[i]
		if was, ok := before[place{p.Topic, p.Partition}]; ok {
			seconds := r.at.Sub(earlier.at).Seconds()
			p.ProduceRate = float64(max(0, p.End-was.End)) / seconds
			if p.Commit != nil && was.Commit != nil {
				p.ConsumeRate = float64(max(0, *p.Commit-*was.Commit)) / seconds
			}
		}
		r.Lag, r.ProduceRate, r.ConsumeRate = r.Lag+p.Lag, r.ProduceRate+p.ProduceRate, r.ConsumeRate+p.ConsumeRate
		p.estimate()
	}
	r.estimate()
}
