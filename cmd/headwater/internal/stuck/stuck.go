// Package stuck finds the records that hold up their keys: from a group's commits, and with their errors from its replicas.
//
// It may import remote and replica.
package stuck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/replica"
	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
)

// Record is the first unfinished one of its key.
type Record struct {
	// ID is TOPIC/PARTITION:OFFSET. The offset is -1 for a window or timer.
	ID        string `json:"id"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Key       string `json:"key"`
	// Time is the record's, and Parked is set if its key's later records are left in Kafka.
	Time   time.Time `json:"time,omitzero"`
	Parked bool      `json:"parked"`
	// The rest comes from the replica. Running is the seconds that a handler has taken so far.
	Failures int     `json:"failures,omitempty"`
	Cause    string  `json:"cause,omitempty"`
	Error    string  `json:"error,omitempty"`
	Running  float64 `json:"running,omitempty"`
}

// ID names a record.
func ID(topic string, partition int32, offset int64) string {
	return fmt.Sprintf("%s/%d:%d", topic, partition, offset)
}

// Find returns the keys whose first unfinished record stays the same for the interval. In a group that does not run, none is stuck.
func Find(ctx context.Context, c *remote.Cluster, name string, interval time.Duration) ([]Record, error) {
	group, err := c.Group(ctx, name)
	if err != nil || len(group.Members) == 0 {
		return nil, err
	}
	before, err := readNotes(ctx, c, name)
	if err != nil {
		return nil, err
	}
	var found []Record
	for _, topic := range c.Assigned(group) {
		first, err := firstUnfinished(ctx, c, topic, group, before)
		if err != nil && !errors.Is(err, remote.ErrNoTopic) {
			return nil, err
		}
		found = append(found, first...)
	}
	if len(found) == 0 || !clock.Sleep(ctx, interval) {
		return nil, ctx.Err()
	}
	later, err := c.Group(ctx, name)
	after, notesErr := readNotes(ctx, c, name)
	found = slices.DeleteFunc(found, func(r Record) bool {
		if running, noted := after.running(c.Full(r.Topic), r.Partition, later.Commits[r.Topic][r.Partition]); noted {
			return !slices.Contains(running, r.Offset)
		}
		was, _ := ledger.Restore(group.Commits[r.Topic][r.Partition], group.Metadata[r.Topic][r.Partition])
		book, _ := ledger.Restore(later.Commits[r.Topic][r.Partition], later.Metadata[r.Topic][r.Partition])
		// A record that no commit has listed may only be next, unless the partition stands still.
		return !slices.Contains(book.Unfinished(), r.Offset) && (book.End() != was.End() || r.Offset < book.End())
	})
	slices.SortFunc(found, compare)
	return found, cmp.Or(err, notesErr)
}

func compare(a, b Record) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
}

// nearby is how far the reader goes on to the next offset of interest, rather than start again from there.
const nearby = 10_000

// firstUnfinished reads the records that the commits list, or else a partition's next.
func firstUnfinished(ctx context.Context, c *remote.Cluster, topic string, group remote.Group, notes notes) (found []Record, _ error) {
	all, err := c.StableSpans(ctx, topic)
	if err != nil {
		return nil, err
	}
	wanted, parked := map[int32][]int64{}, map[int32][]int64{}
	for p, offset := range group.Commits[topic] {
		book, ours := ledger.Restore(offset, group.Metadata[topic][p])
		for _, from := range book.Parked() {
			parked[p] = append(parked[p], from)
		}
		if running, noted := notes.running(c.Full(topic), p, offset); noted {
			wanted[p] = slices.Sorted(slices.Values(running))
		} else if wanted[p] = book.Unfinished(); len(wanted[p]) == 0 && ours {
			wanted[p] = []int64{offset}
		}
	}
	seen := map[string]bool{}
	for {
		spans := remote.Spans{}
		for p, offsets := range wanted {
			if span := all[p]; len(offsets) > 0 && max(offsets[0], span.Start) < span.End {
				span.Start = max(offsets[0], span.Start)
				spans[p] = span
			}
		}
		if len(spans) == 0 {
			return found, nil
		}
		later := map[int32][]int64{}
		err := c.Read(ctx, topic, spans, func(r *kgo.Record) error {
			// Where the offset has no record, as in a gap, the next stands for it.
			offsets := wanted[r.Partition]
			if key := fmt.Sprint(r.Partition, " ", string(r.Key)); r.Offset >= offsets[0] && !seen[key] {
				if seen[key] = true; !waitsForItsTime(r) {
					found = append(found, Record{ID: ID(topic, r.Partition, r.Offset), Topic: topic, Partition: r.Partition, Offset: r.Offset,
						Key: string(r.Key), Time: r.Timestamp.UTC(), Parked: slices.Contains(parked[r.Partition], r.Offset)})
				}
			}
			offsets = slices.DeleteFunc(offsets, func(offset int64) bool { return offset <= r.Offset })
			if wanted[r.Partition] = offsets; len(offsets) == 0 || offsets[0] > r.Offset+nearby {
				later[r.Partition] = offsets
				return remote.ErrNextPartition
			}
			return nil
		})
		if wanted = later; err != nil {
			return nil, err
		}
	}
}

// waitsForItsTime is for the records of retry topics.
func waitsForItsTime(r *kgo.Record) bool {
	var plain record.Record
	for _, h := range r.Headers {
		plain.Headers = append(plain.Headers, record.Header{Name: h.Key, Value: h.Value})
	}
	return deadletter.Due(&plain).After(time.Now())
}

// Explain adds what the replicas know: the errors, and the failures that are too recent for a commit to show. It also says which have not answered.
func Explain(ctx context.Context, c *remote.Cluster, console *replica.Console, group string, found []Record) (_ []Record, unasked []string, _ error) {
	answer, err := replica.Get[struct {
		Stuck   []Record
		Unasked []string
	}](ctx, console, "listeners", group, "stuck")
	byID := map[string]Record{}
	for _, r := range found {
		byID[r.ID] = r
	}
	for _, r := range answer.Stuck {
		r.Topic, _ = c.Short(r.Topic)
		r.ID = ID(r.Topic, r.Partition, r.Offset)
		if known, is := byID[r.ID]; is && r.Offset != record.NoOffset {
			r.Key, r.Time = known.Key, known.Time
		}
		byID[map[bool]string{true: r.ID + r.Key, false: r.ID}[r.Offset == record.NoOffset]] = r
	}
	return slices.SortedFunc(maps.Values(byID), compare), answer.Unasked, err
}

// Unfinished reports whether the group's commit leaves a record to be handled.
func Unfinished(ctx context.Context, c *remote.Cluster, name, topic string, partition int32, offset int64) (bool, error) {
	group, err := c.Group(ctx, name)
	if err != nil {
		return false, err
	}
	commit, known := group.Commits[topic][partition]
	if !known {
		return false, fmt.Errorf("group %s has no commit for %s/%d; without the prefix, it reads %q", name, topic, partition, group.Topics())
	}
	book, _ := ledger.Restore(commit, group.Metadata[topic][partition])
	return offset >= book.End() || slices.Contains(book.Unfinished(), offset), nil
}
