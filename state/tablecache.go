package state

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"
)

// A table keeps that many rows decoded, of up to that many bytes each.
const decodedRows, maxDecodedRow = 4096, 512

// rowCache saves decoding a table's rows again for each look-up. It goes by a row's bytes, so it is never out of date.
type rowCache[V any] struct {
	seed maphash.Seed
	// unshare is as in a plan.TypedCodec.
	unshare func(*V) bool
	rows    [decodedRows]atomic.Pointer[decodedRow[V]]
}

type decodedRow[V any] struct {
	data  []byte
	value V
}

func newRowCache[V any]() *rowCache[V] {
	return &rowCache[V]{seed: maphash.MakeSeed(), unshare: unsharerOf[V]()}
}

// get returns a value that the caller may change.
func (c *rowCache[V]) get(data []byte, decode func([]byte) (V, error)) (V, error) {
	if len(data) > maxDecodedRow {
		return decode(data)
	}
	place := &c.rows[maphash.Bytes(c.seed, data)%decodedRows]
	if row := place.Load(); row != nil && bytes.Equal(row.data, data) {
		if c.unshare == nil {
			return row.value, nil
		} else if copied := new(row.value); c.unshare(copied) {
			return *copied, nil
		}
	}
	value, err := decode(data)
	if row := (&decodedRow[V]{value: value}); err == nil && (c.unshare == nil || c.unshare(&row.value)) {
		row.data = bytes.Clone(data)
		place.Store(row)
	}
	return value, err
}
