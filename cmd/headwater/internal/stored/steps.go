package stored

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/state/changelog"
)

func (m *Move) mark(ctx context.Context, c *remote.Cluster, _ *remote.Transactor) error {
	var mark kadm.Offsets
	mark.Add(kadm.Offset{Topic: c.Full(m.changelog), At: int64(m.From), LeaderEpoch: -1, Metadata: changelog.Moving})
	return c.Commit(ctx, m.Group, mark)
}

func (m *Move) grow(ctx context.Context, c *remote.Cluster, _ *remote.Transactor) error {
	for _, topic := range append(slices.Clone(m.Topics), m.changelog) {
		spans, err := c.AwaitSpans(ctx, topic)
		if err == nil && len(spans) < int(m.To) {
			var grown kadm.CreatePartitionsResponses
			grown, err = c.Admin.UpdatePartitions(ctx, int(m.To), c.Full(topic))
			err = cmp.Or(err, grown.Error())
		}
		if err == nil {
			err = c.Within(ctx, func(ctx context.Context) (err error) {
				for poll := time.Tick(100 * time.Millisecond); err == nil && len(spans) < int(m.To); <-poll {
					spans, err = c.AwaitSpans(ctx, topic)
				}
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("add partitions to %s: %w", c.Full(topic), err)
		}
	}
	return nil
}

// start gives the new partitions commits, without which a service takes their state for one whose commits have expired.
func (m *Move) start(ctx context.Context, c *remote.Cluster, t *remote.Transactor) error {
	var commits kadm.Offsets
	var notes []*kgo.Record
	for p := m.From; p < m.To; p++ {
		note := changelog.Rebuild{Topics: map[string]changelog.Span{}}
		for _, topic := range m.Topics {
			note.Topics[c.Full(topic)] = changelog.Span{}
			commits.Add(kadm.Offset{Topic: c.Full(topic), Partition: p, LeaderEpoch: -1})
		}
		// Numbers always encode.
		value, _ := json.Marshal(note)
		notes = append(notes, &kgo.Record{Topic: c.Full(m.changelog), Partition: p, Key: changelog.RebuildKey.Bytes(), Value: value})
	}
	if err := write(ctx, c, t, notes); err != nil {
		return err
	}
	return c.Commit(ctx, m.Group, commits)
}

// moveEntries copies and deletes each entry in one transaction.
func (m *Move) moveEntries(ctx context.Context, c *remote.Cluster, t *remote.Transactor) error {
	spans, err := c.Spans(ctx, m.changelog)
	if err != nil {
		return err
	}
	var done int64
	for p := range m.From {
		entries, err := Read(ctx, c, m.changelog, remote.Spans{p: spans[p]}, func(e Entry) (bool, bool) { return m.leaves(e), true })
		if err != nil {
			return err
		}
		for some := range slices.Chunk(entries, entriesAtOnce) {
			var records []*kgo.Record
			for _, e := range some {
				records = append(records,
					&kgo.Record{Topic: c.Full(m.changelog), Partition: m.home([]byte(e.Record)), Key: e.Bytes(), Value: e.Value},
					&kgo.Record{Topic: c.Full(m.changelog), Partition: p, Key: e.Bytes()})
			}
			if err := write(ctx, c, t, records); err != nil {
				return err
			}
			done += int64(len(some))
			c.Progress("moving the state", done, int64(m.Entries))
		}
	}
	return nil
}

func write(ctx context.Context, c *remote.Cluster, t *remote.Transactor, records []*kgo.Record) error {
	return t.Transact(ctx, func(ctx context.Context) error {
		_, err := c.Write(ctx, t.Client, records)
		return err
	})
}

func (m *Move) unmark(ctx context.Context, c *remote.Cluster, _ *remote.Transactor) error {
	deleted, err := c.Admin.DeleteOffsets(ctx, c.Full(m.Group), kadm.TopicsSet{c.Full(m.changelog): {0: {}}})
	return cmp.Or(err, deleted.Error())
}
