package workload

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/handlers/kongo/reference"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBench(t *testing.T) *Bench {
	t.Helper()
	root, err := filepath.Abs("../..")
	must(t, err)
	b := &Bench{Scratch: t.TempDir(), Programs: map[rig.Contender]rig.Program{}}
	b.Programs[rig.Headwater], err = rig.Build(t.Context(), root, b.Scratch, rig.Headwater)
	must(t, err)
	b.Broker, err = rig.StartBroker(t.Context(), root, filepath.Join(b.Scratch, "kafka"))
	must(t, err)
	t.Cleanup(func() { must(t, b.Broker.Close(t.Context())) })
	return b
}

// The topic differs from what the runner expects, so that an honest contender
// stands in for one that cheats.
func TestWrongWorkIsRefused(t *testing.T) {
	b := newBench(t)
	expectRefusal := func(t *testing.T, run func(context.Context, *trial) (result.Figures, error)) {
		t.Helper()
		if _, err := b.try(t.Context(), "test", entry{"headwater", rig.Headwater, run}); !errors.Is(err, ErrWrongWork) {
			t.Errorf("the run ended with %v", err)
		}
	}
	for name, spoil := range map[string]func([]*kgo.Record){
		"one record in place of another": func(r []*kgo.Record) { r[1].Key, r[1].Value, r[1].Headers = r[2].Key, r[2].Value, r[2].Headers },
		"a key out of order":             func(r []*kgo.Record) { r[0], r[meter.Slots] = r[meter.Slots], r[0] },
	} {
		t.Run(name, func(t *testing.T) {
			topic, err := b.newTopic(t.Context())
			must(t, err)
			var source order.Source
			records := slices.Collect(orders(topic, &source, meter.Slots+1))
			spoil(records)
			must(t, b.Broker.Fill(t.Context(), slices.Values(records)))
			expectRefusal(t, orderBacklog{topic: topic, records: len(records), digest: source.Digest.Sum()}.drain)
		})
	}
	t.Run("a missing violation", func(t *testing.T) {
		topic, err := b.newTopic(t.Context())
		must(t, err)
		world := kongoWorld
		world.Goods, world.Rounds = 500, 1
		var pass reference.Pass
		must(t, b.Broker.Fill(t.Context(), applied(&pass, topic, world.Events())))
		expectRefusal(t, eventBacklog{topic: topic, events: pass.Events, violations: append(pass.Violations, pass.Violations[0])}.drain)
	})
}

func TestHandOverThatSkipsRepeatsOrReordersIsRefused(t *testing.T) {
	record := &kgo.Record{Key: []byte("k")}
	sent := []sending{{id: "a", record: record}, {id: "b", record: record}}
	for name, journal := range map[string][]meter.Report{
		"skipped":   {{ID: "a", At: 1}},
		"repeated":  {{ID: "a", At: 1}, {ID: "b", At: 2}, {ID: "b", At: 3}},
		"reordered": {{ID: "b", At: 1}, {ID: "a", At: 2}},
	} {
		if err := newHistory(journal).checkOnceInOrder(sent); !errors.Is(err, ErrWrongWork) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPausesTellMovedPartitionsFromThoseThatStay(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	moving, staying := &kgo.Record{Key: []byte("a")}, &kgo.Record{Key: []byte("c")}
	sent := []sending{{"early", staying, at(0)}, {"moves", moving, at(10)}, {"stays", staying, at(10)}}
	h := newHistory(
		[]meter.Report{{ID: "early", At: at(9).UnixNano()}, {ID: "stays", At: at(11).UnixNano()}},
		[]meter.Report{{ID: "moves", At: at(13).UnixNano()}},
	)
	if moved, stayed := h.pauses(sent, period{at(10), at(20)}); moved != 3 || stayed != 1 {
		t.Errorf("moved %v, stayed %v", moved, stayed)
	}
}
