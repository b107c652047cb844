//go:build synctests

package simulation

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/inspect"
)

// patience is how long the group may take to catch up once the faults have ended.
const patience = 3 * time.Minute

func (h *history) check() {
	var accepted int
	for _, commands := range h.sent {
		accepted += len(slices.DeleteFunc(slices.Clone(commands), func(c command) bool { return c.Rejected }))
	}
	for _, topic := range h.mode.topics() {
		h.await("the group to catch up with "+topic, func() bool {
			lag, err := inspect.Lag(h.t.Context(), kadm.NewClient(h.client), h.mode.reader(topic), topic)
			return err == nil && !slices.ContainsFunc(slices.Collect(maps.Values(lag)), func(n int64) bool { return n > 0 })
		})
	}
	if h.mode.has(step) {
		h.await("the step", func() bool { return len(h.read("out"))+len(h.read("g-repartition-dlt")) >= h.seq })
	}
	if h.mode.has(unordered) {
		h.await("the retries", func() bool {
			seen := map[string]bool{}
			for _, r := range h.read("out") {
				seen[string(r.Value)] = true
			}
			return len(seen) >= accepted
		})
	}
	if h.mode.has(timed) {
		h.await("the timers to fire", func() bool { return len(h.read("echoes")) >= accepted })
	}
	// A replica that has lost its partitions must not add anything as it goes.
	h.stopAll()
	h.checkRows()

	results := map[string]int{}
	h.compare([]string{"out"}, false, func(r *kgo.Record) int {
		var got result
		h.must(json.Unmarshal(r.Value, &got))
		if results[string(r.Key)]++; h.mode.has(counts) && got.Count != results[string(r.Key)] {
			h.fail("the state of %s counted %d at its record number %d", r.Key, got.Count, results[string(r.Key)])
		}
		return got.Seq
	})
	h.compare(h.mode.letters(), true, func(r *kgo.Record) int {
		var got command
		h.must(json.Unmarshal(r.Value, &got))
		return got.Seq
	})
	if h.mode.has(timed) {
		fired := map[string]bool{}
		for _, r := range h.read("echoes") {
			if fired[string(r.Value)] {
				h.fail("the timer of record %s fired twice", r.Value)
			}
			fired[string(r.Value)] = true
		}
	}
}

func (h *history) await(what string, done func() bool) {
	patience := patience
	if slices.Contains(h.mode.names(), "fixed partitions") {
		// All replicas want the same partitions, and fence each other until their waits have grown to minutes.
		patience *= 5
	}
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			h.fail("no progress: waited %v for %s", patience, what)
			h.t.FailNow()
		}
	}
}

// compare requires the records that were rejected, or the others, in the order that their keys have in
// each topic. Only at least once may one come again.
func (h *history) compare(topics []string, rejected bool, seqOf func(*kgo.Record) int) {
	got := map[string][]int{}
	for _, topic := range topics {
		for _, r := range h.read(topic) {
			if key, seq := string(r.Key), seqOf(r); h.mode.has(exact) || !slices.Contains(got[key], seq) {
				got[key] = append(got[key], seq)
			}
		}
	}
	for key, commands := range h.sent {
		var want []int
		source := map[int]string{}
		for _, c := range commands {
			if source[c.Seq] = c.Topic; c.Rejected == rejected {
				want = append(want, c.Seq)
			}
		}
		if h.mode.has(unordered) {
			slices.Sort(got[key])
		}
		byTopic := func(a, b int) int { return cmp.Compare(source[a], source[b]) }
		if slices.SortStableFunc(want, byTopic); !slices.Equal(slices.SortedStableFunc(slices.Values(got[key]), byTopic), want) {
			h.fail("%v has %v for %s, want %v", topics, got[key], key, want)
		}
	}
}

func (h *history) read(topic string) (records []*kgo.Record) {
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	spans, err := inspect.Spans(ctx, kadm.NewClient(h.client), topic)
	h.must(err)
	reader, err := inspect.NewReader(topic, h.clientOptions()...)
	h.must(err)
	defer reader.Close()
	h.must(reader.ReadThrough(ctx, spans, func(r *kgo.Record) { records = append(records, r) }))
	return records
}
