package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
)

// maxHistoryBytes bounds the records of a key that is explained.
const maxHistoryBytes = 256 << 20

// history returns a key's records in the order in which the listener takes them, and says what may be missing.
func (e *Engine) history(ctx context.Context, key []byte) (entries []*order.Entry, gaps []string, err error) {
	var topics []string
	for _, name := range e.listener.Topics {
		topics = append(topics, e.clusters.Topic(name).Name)
	}
	if e.listener.Pattern != "" {
		if topics, err = e.cluster.Matching(ctx, e.listener); err != nil {
			return nil, nil, err
		}
	}
	byPartition, bytes := map[record.TopicPartition][]*record.Record{}, 0
	for _, topic := range topics {
		gap, err := e.scanInput(ctx, topic, func(r *record.Record) error {
			if r.Key == nil || string(r.Key) != string(key) {
				return nil
			} else if bytes += r.Size(); bytes > maxHistoryBytes {
				return fmt.Errorf("the key has more than %d MiB of records", maxHistoryBytes>>20)
			}
			byPartition[r.TopicPartition] = append(byPartition[r.TopicPartition], r.Detached())
			return nil
		})
		if gaps = append(gaps, gap...); err != nil {
			return nil, nil, err
		}
	}
	ids := slices.SortedFunc(maps.Keys(byPartition), compare)
	if slices.ContainsFunc(ids, func(id record.TopicPartition) bool { return id.Partition != ids[0].Partition }) {
		gaps = append(gaps, fmt.Sprintf("The key is in several partitions, %v. Here its records share one state, as they did only if that was moved with them.", ids))
	}
	if e.listener.IsStep() {
		gaps = append(gaps, "The key was given to these records by the listeners before this step. Their history under their earlier keys, and the records that they dropped, are not shown.")
	}
	for _, id := range ids {
		if err := e.dispatcher.Time(byPartition[id]); err != nil {
			return nil, nil, err
		}
		entries = e.merge(entries, byPartition[id])
	}
	return entries, gaps, nil
}

func (e *Engine) scanInput(ctx context.Context, topic string, visit func(*record.Record) error) (gaps []string, _ error) {
	bounds, err := source.Extent(ctx, e.cluster.Admin, topic)
	if err != nil {
		return nil, err
	}
	for _, b := range bounds {
		if b.Low > 0 {
			gaps = []string{"Retention has deleted the oldest records of " + topic + ". What they put in the key's state is missing here, so all that follows may differ from production."}
		}
	}
	// Without the configuration, there is only less to say.
	if config, _ := e.cluster.Admin.TopicConfig(ctx, topic); strings.Contains(config["cleanup.policy"], "compact") {
		gaps = append(gaps, "Topic "+topic+" is compacted, so it may have only the last of the key's older records.")
	}
	reader, err := e.cluster.Client.NewReader(e.cluster.Config, e.group, topic)
	if err != nil {
		return nil, err
	}
	defer e.close("closing the reader of "+topic, reader)
	return gaps, source.Scan(ctx, reader, bounds, visit)
}

// merge adds one partition's records. Unless the listener goes by time, those keep their order.
func (e *Engine) merge(entries []*order.Entry, records []*record.Record) []*order.Entry {
	var names record.Slab
	var latest record.Time
	for _, r := range records {
		entry := &order.Entry{Record: r, Event: r.Time}
		entry.Own, entry.Origin = r.Offset, order.Origin{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset}
		if stamp, stamped := order.StampOf(r, &names); stamped && e.listener.IsStep() {
			entry.Event, entry.Origin, entry.Replay, r.Timestamp = stamp.Time, stamp.Origin, stamp.Replay, stamp.Time.UTC()
		}
		entry.Replay = entry.Replay || r.Header(deadletter.ForGroupHeader) != nil
		switch t := e.listener.Time; {
		case t == nil:
			entry.Time = max(latest, record.TimeOf(r.Timestamp))
		case entry.Replay || entry.Event == 0:
			entry.Time = latest
		default:
			entry.Time = entry.Event
		}
		entries, latest = append(entries, entry), max(latest, entry.Time)
	}
	slices.SortStableFunc(entries, func(a, b *order.Entry) int { return a.Compare(&b.Position) })
	return entries
}
