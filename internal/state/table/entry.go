package table

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// entry is a record as its table's formats have read it.
type entry struct {
	*record.Record
	topology.Change
	// key has the same bytes for all spellings of the record's.
	key []byte
	// badKey and badValue say why a format could not read that part.
	badKey, badValue error
}

var outageBackoff = clock.Backoff{First: 250 * time.Millisecond, Max: 5 * time.Second}

// read waits out an outage of a format. It needs no lock, so look-ups go on meanwhile.
func (t *Table) read(ctx context.Context, batches []kafka.Batch) (entries []entry, _ error) {
	for _, b := range batches {
		entries = slices.Grow(entries, len(b.Records))
		for _, r := range b.Records {
			e := t.entryOf(r)
			for delay := outageBackoff.First; e.outage() != nil; delay = outageBackoff.After(delay) {
				t.Log.Warn("cannot read a record of the table yet; retrying", zap.Int32("partition", r.Partition), zap.Int64("offset", r.Offset), zap.Error(e.outage()))
				if !clock.Sleep(ctx, delay) {
					return nil, ctx.Err()
				}
				e = t.entryOf(r)
			}
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (e *entry) outage() error {
	for _, err := range []error{e.badKey, e.badValue} {
		if err != nil && failure.Of(err).Kind == failure.Unavailable {
			return err
		}
	}
	return nil
}

func (t *Table) entryOf(r *record.Record) entry {
	e := entry{Record: r, key: r.Key, Change: topology.Change{Row: r.Value}}
	if read := t.declared.Keys.Read; read != nil && r.Key != nil {
		e.key, e.badKey = read(codec.Place{Topic: r.Topic, Key: true, Headers: r.Headers}, r.Key)
	}
	if r.Value == nil {
		return e
	}
	if t.changes != nil {
		e.Change, e.badValue = t.changes.Change(codec.Place{Topic: r.Topic, Headers: r.Headers}, r.Value)
	} else if _, framed := t.declared.Formats.Value.(topology.Namer); framed {
		// A row has no headers, so a schema id in one goes before the value.
		if id := r.Header("__value_schema_id"); id != nil {
			e.Row = slices.Concat(id, r.Value)
		}
	}
	return e
}
