package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/handlers/risk/reference"
)

const (
	// riskDays are so many that a tenth of them still fills the day for which repeats are remembered.
	riskDays = 20
	// riskRate is that of the live payments.
	riskRate = 500
	// unclosed is the end of the backlog, in which Kafka Streams may leave windows open for want of later records.
	unclosed = 12 * time.Hour
)

// riskSteps drains a skewed backlog of payments through the three steps of the risk service, and counts the results that differ from the model's.
func riskSteps(ctx context.Context, b *Bench) (sizes, []entry, error) {
	payments, live, rehearsals := b.size(200_000, 4000), b.size(10*riskRate, riskRate/2), b.size(2, 1)
	whole, err := newRiskBacklog(ctx, b, payments, riskDays)
	if err != nil {
		return nil, nil, err
	}
	tenth, err := newRiskBacklog(ctx, b, payments/10, riskDays/10)
	whole.rehearsals = rehearsals
	return sizes{"payments": payments, "days": riskDays, "live payments": live, "live payments/s": riskRate, "Streams threads": b.StreamsThreads, "Streams rehearsals": rehearsals}, []entry{
		{"headwater", rig.Headwater, whole.drain},
		{"headwater, tenth of the backlog", rig.Headwater, tenth.drain},
		{"live", rig.Headwater, func(ctx context.Context, t *trial) (result.Figures, error) { return riskLive(ctx, t, live) }},
		{"streams", rig.Streams, whole.drain},
	}, err
}

type riskBacklog struct {
	topic                string
	payments, rehearsals int
	// must has the results that both contenders owe, and may all that there can be.
	must, may reference.Results
}

func newRiskInput(ctx context.Context, b *Bench) (topic string, _ *reference.Input, _ error) {
	topic = b.newName("input")
	return topic, reference.New(reference.Shape{Seed: 1, Cards: 2000, Merchants: 30, PaymentPartitions: rig.Partitions, CardPartitions: 3}),
		errors.Join(b.Broker.CreateLasting(ctx, rig.Partitions, topic, topic+"-dlt"), b.Broker.CreateLasting(ctx, 3, meter.Plan{Topic: topic}.Cards()))
}

func newRiskBacklog(ctx context.Context, b *Bench, payments, days int) (*riskBacklog, error) {
	topic, input, err := newRiskInput(ctx, b)
	if err != nil {
		return nil, err
	}
	end := time.Now().Add(-time.Hour)
	records := input.Add(end.AddDate(0, 0, -days), end, payments)
	return &riskBacklog{topic: topic, payments: payments, must: input.Expect(end.Add(-unclosed)), may: input.Expect(time.Now())},
		b.Broker.Place(ctx, times(len(records), func(i int) *kgo.Record { return riskRecord(topic, records[i]) }))
}

func riskRecord(topic string, r reference.Record) *kgo.Record {
	if r.Topic == risk.CardsTopic {
		topic = meter.Plan{Topic: topic}.Cards()
	}
	return &kgo.Record{Topic: topic, Partition: r.Partition, Timestamp: r.Time, Key: r.Key, Value: r.Value}
}

func (t *trial) createResults(ctx context.Context) (names meter.Plan, _ error) {
	var topics []string
	names = meter.Plan{Group: t.group}
	for _, kind := range []string{"decisions", "takings", "visits"} {
		topics = append(topics, names.Results(kind), names.Rehearsed()+"-"+kind)
	}
	return names, t.Broker.CreateLasting(ctx, rig.Partitions, topics...)
}

// drain times the whole backlog, since the steps take their turns at it in another order on each side.
func (r *riskBacklog) drain(ctx context.Context, t *trial) (result.Figures, error) {
	names, err := t.createResults(ctx)
	if err != nil {
		return nil, err
	}
	last := int64(2 * len(r.may.Decisions))
	p, err := t.start(meter.Plan{Job: meter.Risk, Topic: r.topic, Threads: t.threads(), Rehearsals: r.rehearsals, Marks: []int64{1, last}, ProfileFrom: 1, ProfileTo: last})
	if err != nil {
		return nil, err
	}
	figures, _, err := window{1, last, last}.figures(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, rate := range []result.Metric{result.PerSecond, result.PerCPUSecond} {
		figures[rate] *= float64(r.payments) / float64(last-1)
	}
	// Headwater owes every result. Kafka Streams has committed all that it will once it has every decision.
	var found reference.Results
	var readErr error
	err = p.Until(ctx, "the last results", func() bool {
		found = reference.Results{}
		readErr = errors.Join(readAll(ctx, t, names.Results("decisions"), &found.Decisions), readAll(ctx, t, names.Results("takings"), &found.Takings), readAll(ctx, t, names.Results("visits"), &found.Visits))
		return readErr != nil || len(found.Decisions) >= len(r.may.Decisions) && (!t.contender.Ours() || len(found.Takings) >= len(r.may.Takings) && len(found.Visits) >= len(r.may.Visits))
	})
	figures[result.WrongDecisions] = wrong(r.must.Decisions, r.may.Decisions, found.Decisions)
	figures[result.WrongTakings] = wrong(r.must.Takings, r.may.Takings, found.Takings)
	figures[result.WrongVisits] = wrong(r.must.Visits, r.may.Visits, found.Visits)
	return figures, cmp.Or(err, readErr)
}

// wrong counts a result that has the wrong value once, and not also as missing.
func wrong[T comparable](must, may, found []T) float64 {
	d := reference.Compare(must, may, found)
	return float64(max(len(d.Missing), len(d.Wrong)))
}

func readAll[T any](ctx context.Context, t *trial, topic string, into *[]T) (undecodable error) {
	err := t.Broker.Read(ctx, topic, func(r *kgo.Record) {
		*into = append(*into, *new(T))
		undecodable = cmp.Or(undecodable, json.Unmarshal(r.Value, &(*into)[len(*into)-1]))
	})
	return cmp.Or(err, undecodable)
}

// riskLive times payments from their timestamps until a reader has their decisions, less the lateness that the service allows.
func riskLive(ctx context.Context, t *trial, n int) (result.Figures, error) {
	topic, input, err := newRiskInput(ctx, t.Bench)
	names, resultsErr := t.createResults(ctx)
	warmUp := input.Add(time.Now().Add(-time.Hour), time.Now().Add(-time.Minute), 1000)
	if err = cmp.Or(err, resultsErr, t.Broker.Place(ctx, times(len(warmUp), func(i int) *kgo.Record { return riskRecord(topic, warmUp[i]) }))); err != nil {
		return nil, err
	}
	warm := len(input.Expect(time.Now()).Decisions)
	p, err := t.start(meter.Plan{Job: meter.Risk, Topic: topic, Marks: []int64{int64(2 * warm)}})
	if err != nil {
		return nil, err
	} else if _, err := p.Await(ctx, int64(2*warm)); err != nil {
		return nil, err
	}
	from := time.Now().Add(time.Second)
	records, paidAt := input.Add(from, from.Add(time.Duration(n)*time.Second/riskRate), n), map[string]time.Time{}
	for _, r := range slices.Backward(append(warmUp, records...)) {
		paidAt[string(r.Key)] = r.Time
	}
	var delays []time.Duration
	due, sent := len(input.Expect(from).Decisions)-warm, make(chan error, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = t.Broker.Follow(ctx, names.Results("decisions"), func() {
		go func() {
			sent <- t.Broker.Place(ctx, times(len(records), func(i int) *kgo.Record {
				time.Sleep(time.Until(records[i].Time))
				return riskRecord(topic, records[i])
			}))
		}()
	}, func(r *kgo.Record) bool {
		if at := paidAt[string(r.Key)]; !at.Before(from) {
			delays = append(delays, time.Since(at)-risk.Lateness)
		}
		return len(delays) < due
	})
	if err != nil {
		return nil, fmt.Errorf("%d of %d live payments have a decision: %w", len(delays), due, err)
	}
	slices.Sort(delays)
	return result.Figures{result.P50: 1000 * delays[len(delays)/2].Seconds(), result.P99: 1000 * delays[len(delays)*99/100].Seconds()}, <-sent
}
