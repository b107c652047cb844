package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/boat/polar"
	"github.com/headwater/headwater/internal/devkit/inspect"
)

const (
	refresh = 100 * time.Millisecond
	// patience only ends a demo that is stuck.
	patience = 15 * time.Second
)

var errStalled = fmt.Errorf("no progress for %s", patience)

// watcher observes the broker, on which every topic has one partition.
type watcher struct {
	options []kgo.Opt
	admin   *kadm.Client
}

func newWatcher(brokers string) (*watcher, error) {
	options := []kgo.Opt{kgo.SeedBrokers(brokers), kgo.DisableClientMetrics(), kgo.MetadataMinAge(refresh), kgo.FetchMaxWait(refresh)}
	admin, err := kadm.NewOptClient(options...)
	return &watcher{options, admin}, err
}

func (w *watcher) close() { w.admin.Close() }

// await waits until the group has committed all of the topic, for as long as it
// makes progress. A failed look is tried again, because topics take a moment to appear.
func (w *watcher) await(ctx context.Context, group, topic string) error {
	tick := time.NewTicker(refresh)
	defer tick.Stop()
	for behind, moved := int64(-1), time.Now(); time.Since(moved) < patience; {
		if lag, err := inspect.Lag(ctx, w.admin, group, topic); err == nil && lag[0] == 0 {
			return nil
		} else if err == nil && lag[0] != behind {
			behind, moved = lag[0], time.Now()
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return fmt.Errorf("listener %s: %w", group, errStalled)
}

// read visits the values of a topic's committed records.
func (w *watcher) read(ctx context.Context, topic string, visit func(value []byte)) error {
	spans, err := inspect.Spans(ctx, w.admin, topic)
	if err != nil {
		return err
	}
	reader, err := inspect.NewReader(topic, w.options...)
	if err != nil {
		return err
	}
	defer reader.Close()
	return reader.ReadThrough(ctx, spans, func(r *kgo.Record) { visit(r.Value) })
}

func (w *watcher) diagram(ctx context.Context) (polar.Diagram, error) {
	diagram := polar.Diagram{}
	var garbled error
	err := w.read(ctx, polar.Topic, func(value []byte) {
		var cell polar.Cell
		garbled = errors.Join(garbled, json.Unmarshal(value, &cell))
		diagram[cell.Bin] = cell
	})
	return diagram, errors.Join(err, garbled)
}
