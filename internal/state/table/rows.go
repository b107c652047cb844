package table

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// The rows of all partitions share one store, since only the producers know which has a key. Once a
// topic has grown, a key can have records in two partitions, which are read in any order. So each
// row has its origin, and a tombstone is remembered for as long as an older row may still come.
// docs/stored-formats.md has the format.

func rowKey(key []byte) store.Key { return store.Key{Store: "row", Record: string(key)} }

func tombstoneKey(key []byte) store.Key { return store.Key{Store: "tombstone", Field: string(key)} }

// originBytes is the length of a record's partition and timestamp.
const originBytes = 4 + 8

func appendOrigin(to []byte, r *record.Record) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(to, uint32(r.Partition)), uint64(r.Timestamp.UnixMilli()))
}

func parseOrigin(data []byte) (partition int32, millis int64) {
	return int32(binary.BigEndian.Uint32(data)), int64(binary.BigEndian.Uint64(data[4:]))
}

// replaces reports whether a record is later than the entry of its key. Within a partition the
// offsets say so, and otherwise the timestamps. A tie goes to where Java clients put the key today.
func replaces(r *record.Record, entry []byte, partitions int32) bool {
	if entry == nil {
		return true
	}
	partition, millis := parseOrigin(entry)
	if partition == r.Partition {
		return true
	} else if own := r.Timestamp.UnixMilli(); own != millis {
		return own > millis
	}
	home := kafka.PartitionOf(r.Key, partitions)
	return r.Partition == home || partition != home && r.Partition > partition
}

// changes are those of one write.
type changes struct {
	rows store.Store
	outs []*record.Out
}

func (c *changes) put(k store.Key, data []byte) {
	c.outs = append(c.outs, &record.Out{Key: k.Bytes(), Value: data, Change: true})
	c.rows.Put(k, store.Value{Data: data, Change: c.outs[len(c.outs)-1]})
}

// write makes changes under the lock, and stores them together with the positions after them.
func (t *Table) write(change func(*changes) error) (err error) {
	t.writing.Lock()
	defer t.writing.Unlock()
	c := changes{rows: t.rows}
	t.change(func() {
		if err = change(&c); err == nil {
			// Numbers and a time always encode.
			data, _ := json.Marshal(t.at)
			c.put(positionsKey, append([]byte(formatVersion), data...))
		}
	})
	if err == nil {
		t.rows.Committed(c.outs, t.at.Since)
	}
	return err
}

func (t *Table) apply(ctx context.Context, batches []kafka.Batch) error {
	entries, err := t.read(ctx, batches)
	if err != nil {
		return err
	}
	read := len(entries)
	return t.write(func(c *changes) error {
		for _, b := range batches {
			if b.First() < t.at.Next[b.Partition] {
				return fmt.Errorf("partition %s was truncated or recreated; the next start reads it anew", b.TopicPartition)
			} else if t.declared.History > 0 {
				t.noteBatch(b)
			}
			for i := range b.Records {
				if e := &entries[i]; e.Truncates {
					t.at.noteTruncate(e)
				} else if t.noteKey(c, e) {
					if err := t.put(c, e); err != nil {
						return err
					}
				}
			}
			t.at.Next[b.Partition], entries = b.Next, entries[len(b.Records):]
		}
		if t.declared.History == 0 {
			return nil
		}
		t.wakePassed()
		return t.forgetDeleted(c, 1+read)
	})
}

// put stores or deletes a row, unless its key has a later one.
func (t *Table) put(c *changes, e *entry) error {
	deletes, isLatest := e.Row == nil && e.badValue == nil, true
	if partitions := int32(len(t.at.Next)); partitions > 1 {
		latest, err := c.rows.Get(rowKey(e.key))
		deleted := err == nil && latest.Data == nil
		if deleted {
			latest, err = c.rows.Get(tombstoneKey(e.key))
		}
		switch isLatest = replaces(e.Record, latest.Data, partitions); {
		case err != nil:
			return err
		case !isLatest:
		case deletes:
			c.put(tombstoneKey(e.key), binary.BigEndian.AppendUint64(appendOrigin(nil, e.Record), uint64(e.Offset)))
		case deleted && latest.Data != nil:
			c.put(tombstoneKey(e.key), nil)
		}
	}
	if e.Complete != nil {
		previous, err := c.rows.Get(rowKey(e.key))
		if err != nil {
			return err
		} else if row, _ := t.valueOf(previous.Data); row != nil {
			e.Row = e.Complete(row)
		}
	}
	var row []byte
	switch {
	case deletes:
	case t.changes != nil:
		row = appendChange(appendOrigin(make([]byte, 0, changeBytes+len(e.Row)), e.Record), e)
	default:
		row = append(appendOrigin(make([]byte, 0, originBytes+len(e.Row)), e.Record), e.Row...)
	}
	if isLatest {
		c.put(rowKey(e.key), row)
	}
	if t.declared.History > 0 {
		return t.putVersion(c, e, row)
	}
	return nil
}

// valueOf returns that of a stored row, or nil for none. It needs the lock.
func (t *Table) valueOf(row []byte) ([]byte, error) {
	switch {
	case row == nil:
		return nil, nil
	case t.changes == nil:
		return row[originBytes:], nil
	case t.at.truncated(row):
		return nil, nil
	case row[changeBytes-1] != 0:
		return nil, errors.New(string(row[changeBytes:]))
	}
	return row[changeBytes:], nil
}

// noteReached follows the reading of all that lay below the ends. That has every row which is older
// than a tombstone that had been read when they were asked for, so those can go.
func (t *Table) noteReached(e ends) error {
	for from, more := tombstoneKey(nil), true; more; {
		if err := t.write(func(c *changes) error {
			t.at.Since = e.at
			page, err := c.rows.Page(from, make([]store.Entry, 0, 1000))
			for _, entry := range page {
				partition, _ := parseOrigin(entry.Data)
				if int(partition) < len(e.read) && int64(binary.BigEndian.Uint64(entry.Data[originBytes:])) < e.read[partition] {
					c.put(tombstoneKey([]byte(entry.Field)), nil)
				}
				from.Field = entry.Field + "\x00"
			}
			more = len(page) == cap(page)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
