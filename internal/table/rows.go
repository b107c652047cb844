package table

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store"
)

// The rows of all partitions share one store, since only the producers know which has a key. Once a
// topic has grown, a key can have records in two partitions, which are read in any order. So each
// row has its origin, and a tombstone is remembered for as long as an older row may still come.
// docs/architecture.md has the format.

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

func (t *Table) apply(batches []kafka.Batch) error {
	return t.write(func(c *changes) error {
		for _, b := range batches {
			if b.First() < t.at.Next[b.Partition] {
				return fmt.Errorf("partition %s was truncated or recreated; the next start reads it anew", b.TopicPartition)
			}
			for _, r := range b.Records {
				if err := c.apply(r, int32(len(t.at.Next))); err != nil {
					return err
				}
			}
			t.at.Next[b.Partition] = b.Next
		}
		return nil
	})
}

func (c *changes) apply(r *record.Record, partitions int32) error {
	if r.Key == nil {
		return nil
	}
	if partitions > 1 {
		latest, err := c.rows.Get(rowKey(r.Key))
		deleted := err == nil && latest.Data == nil
		if deleted {
			latest, err = c.rows.Get(tombstoneKey(r.Key))
		}
		switch {
		case err != nil || !replaces(r, latest.Data, partitions):
			return err
		case r.Value == nil:
			c.put(tombstoneKey(r.Key), binary.BigEndian.AppendUint64(appendOrigin(nil, r), uint64(r.Offset)))
		case deleted && latest.Data != nil:
			c.put(tombstoneKey(r.Key), nil)
		}
	}
	var row []byte
	if r.Value != nil {
		row = append(appendOrigin(make([]byte, 0, originBytes+len(r.Value)), r), r.Value...)
	}
	c.put(rowKey(r.Key), row)
	return nil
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
