package order

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/headwater/headwater/internal/record"
)

// MarkHeader has the [Mark] in a record with no key and no value.
const MarkHeader = "headwater-mark"

// maxTasks is the most partitions that a topic may have.
const maxTasks = 100_000

// Mark is one replica's promise to a step: these tasks of its group will write no record with an earlier time.
type Mark struct {
	Group string
	// Tasks is how many the group has, one for each partition.
	Tasks int
	Times []TaskTime
}

// TaskTime is one task's part of a mark.
type TaskTime struct {
	Task int32
	Time record.Time
}

// Records returns the mark once for each of a topic's partitions.
func (m Mark) Records(topic *record.Topic) (outs []*record.Out) {
	b := append(binary.AppendUvarint([]byte{version1}, uint64(len(m.Group))), m.Group...)
	b = binary.AppendUvarint(b, uint64(m.Tasks))
	for _, t := range m.Times {
		b = binary.BigEndian.AppendUint64(binary.AppendUvarint(b, uint64(t.Task)), uint64(t.Time))
	}
	headers := []record.Header{{Name: MarkHeader, Value: b}}
	for partition := range topic.Facts().Partitions {
		outs = append(outs, &record.Out{Topic: topic, Partition: partition, Headers: headers})
	}
	return outs
}

// IsMark reports whether a record of a step's topic is one.
func IsMark(r *record.Record) bool { return r.Key == nil && r.Header(MarkHeader) != nil }

// ParseMark takes the value of a [MarkHeader].
func ParseMark(b []byte) (m Mark, _ error) {
	bad := fmt.Errorf("a mark is not in format 1: %w", errFormat)
	number := func(below int) (int, bool) {
		n, size := binary.Uvarint(b)
		b = b[max(size, 0):]
		return int(n), size > 0 && n < uint64(below)
	}
	if len(b) == 0 || b[0] != version1 {
		return m, bad
	}
	b = b[1:]
	length, ok := number(len(b))
	if !ok || length > len(b) {
		return m, bad
	}
	m.Group, b = string(b[:length]), b[length:]
	for m.Tasks, ok = number(maxTasks + 1); ok && len(b) > 0; {
		var task int
		if task, ok = number(m.Tasks); !ok || len(b) < 8 {
			return m, bad
		}
		m.Times, b = append(m.Times, TaskTime{int32(task), record.Time(binary.BigEndian.Uint64(b))}), b[8:]
	}
	if !ok || m.Tasks == 0 {
		return m, bad
	}
	return m, nil
}

// Marks are the latest of each task before a step, by its group. A group that has not been heard from has none.
type Marks map[string][]record.Time

// Add replaces the group's list, so a shallow copy stays as it was.
func (all Marks) Add(m Mark) {
	times := make([]record.Time, m.Tasks)
	copy(times, all[m.Group])
	for _, t := range m.Times {
		times[t.Task] = max(times[t.Task], t.Time)
	}
	all[m.Group] = times
}

// Least returns the earliest mark among the groups, and whose it is. The task is -1 if the group has not been heard from.
func (all Marks) Least(groups []string) (least record.Time, group string, task int) {
	least = math.MaxUint64
	for _, name := range groups {
		if len(all[name]) == 0 {
			return 0, name, -1
		} else if own := slices.Min(all[name]); own < least {
			least, group, task = own, name, slices.Index(all[name], own)
		}
	}
	return least, group, task
}
