package letters

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
)

const (
	// replayOfHeader names the letter that a record is the replay of.
	replayOfHeader = "headwater-replay-of"
	// copyHeader, as the last header and with the name of the record's own topic, marks a letter
	// that was written again for its dead-letter handler. It is no new failure.
	copyHeader = "headwater-replayed-into"

	originHeader = "kafka_dlt-original-"
)

func isCopy(r *record.Record) bool {
	last := len(r.Headers) - 1
	return last >= 0 && r.Headers[last].Name == copyHeader && string(r.Headers[last].Value) == r.Topic
}

// replays returns a record for each letter of the batch, unless they are being dismissed.
func (r *run) replays(ctx context.Context) (records []*record.Record, _ error) {
	if r.request.Dismiss {
		return nil, nil
	} else if r.ofLetters {
		return r.copies(ctx)
	}
	for _, l := range r.batch {
		headers := append(l.OwnHeaders(),
			record.Header{Name: deadletter.ForGroupHeader, Value: []byte(r.groupOf(l))},
			record.Header{Name: replayOfHeader, Value: []byte(l.ID.String())})
		if h, needed := deadletter.KeepTimestamp(l.Record); needed {
			headers = append(headers, h)
		}
		records = append(records, r.backTo(l.Failure.TopicPartition, l, headers))
	}
	return records, nil
}

// backTo keeps a record on the partition that it came from, where its key's state is.
func (r *run) backTo(from record.TopicPartition, l Letter, headers []record.Header) *record.Record {
	to := record.TopicPartition{Topic: r.cluster.Full(r.sourceOf(l)), Partition: from.Partition}
	if _, exists := r.sources[r.sourceOf(l)][to.Partition]; !exists || from.Topic != to.Topic {
		to.Partition = record.AnyPartition
	}
	return &record.Record{TopicPartition: to, Key: l.Record.Key, Value: l.Record.Value, Headers: headers}
}

// copies replays what a dead-letter handler has failed. That second failure replaced the first
// one's cause, so the headers come from the first letter wherever retention has left it.
func (r *run) copies(ctx context.Context) (records []*record.Record, _ error) {
	var ids []ID
	for _, l := range r.batch {
		ids = append(ids, lastOrigin(l.Record))
	}
	firsts := map[ID]*record.Record{}
	_, err := (&Topic{Name: r.Source, cluster: r.cluster, spans: r.sources[r.Source]}).pick(ctx, ids, func(first *record.Record) error {
		firsts[ID{first.Partition, first.Offset}] = first
		return nil
	})
	source := r.cluster.Full(r.Source)
	for i, l := range r.batch {
		headers := withoutLastOrigin(l.Record.Headers)
		if first := firsts[ids[i]]; first != nil && bytes.Equal(first.Key, l.Record.Key) && bytes.Equal(first.Value, l.Record.Value) {
			headers = slices.Clone(first.Headers)
		}
		headers = append(slices.DeleteFunc(headers, func(h record.Header) bool { return h.Name == copyHeader }), record.Header{Name: copyHeader, Value: []byte(source)})
		records = append(records, r.backTo(record.TopicPartition{Topic: source, Partition: ids[i].Partition}, l, headers))
	}
	return records, err
}

// lastOrigin returns the place of the record that failed last, or one that no topic has.
func lastOrigin(r *record.Record) ID {
	partition, offset := r.Header(originHeader+"partition"), r.Header(originHeader+"offset")
	if len(partition) != 4 || len(offset) != 8 {
		return ID{-1, -1}
	}
	return ID{int32(binary.BigEndian.Uint32(partition)), int64(binary.BigEndian.Uint64(offset))}
}

// withoutLastOrigin keeps the group's header if there is no earlier one, so that other groups skip the record.
func withoutLastOrigin(headers []record.Header) (rest []record.Header) {
	dropped := map[string]bool{}
	for i, h := range slices.Backward(headers) {
		only := h.Name == deadletter.GroupHeader && !slices.ContainsFunc(headers[:i], func(other record.Header) bool { return other.Name == h.Name })
		if strings.HasPrefix(h.Name, originHeader) && !dropped[h.Name] && !only {
			dropped[h.Name] = true
		} else {
			rest = append(rest, h)
		}
	}
	slices.Reverse(rest)
	return rest
}
