package avro

import (
	"encoding/binary"
	"errors"

	"github.com/hamba/avro/v2"
)

const (
	// maxEmptyItems bounds the items that take no bytes, such as nulls in an array.
	maxEmptyItems = 1 << 16
	// maxDepth bounds the nesting that a recursive schema allows.
	maxDepth = 1000
)

var (
	errShort   = errors.New("the Avro data ends too early")
	errLong    = errors.New("the Avro data goes on after the schema's end")
	errInvalid = errors.New("the Avro data has an impossible count, size or union branch")
	errDeep    = errors.New("the Avro data is nested too deeply")
)

// check walks the data without allocating, and requires exactly one value of the
// schema. The decoder trusts its input: it accepts data that is cut off, and
// allocates and loops on the word of a count.
func check(schema avro.Schema, data []byte) error {
	w := walk(data)
	if w.value(schema, 0); w.err == nil && len(w.rest) > 0 {
		return errLong
	}
	return w.err
}

type walker struct {
	rest []byte
	// items is the largest count that a block can have. Empty items use it up.
	items int64
	err   error
}

func walk(data []byte) walker { return walker{rest: data, items: int64(len(data)) + maxEmptyItems} }

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *walker) value(schema avro.Schema, depth int) {
	if depth > maxDepth {
		w.fail(errDeep)
	}
	if w.err != nil {
		return
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		w.value(s.Schema(), depth)
	case *avro.RecordSchema:
		for _, field := range s.Fields() {
			w.value(field.Type(), depth+1)
		}
	case *avro.UnionSchema:
		if branch := w.long(); branch < 0 || branch >= int64(len(s.Types())) {
			w.fail(errInvalid)
		} else {
			w.value(s.Types()[branch], depth)
		}
	case *avro.ArraySchema:
		w.blocks(s.Items(), false, depth+1)
	case *avro.MapSchema:
		w.blocks(s.Values(), true, depth+1)
	case *avro.FixedSchema:
		w.skip(int64(s.Size()))
	default:
		w.primitive(s.Type())
	}
}

func (w *walker) primitive(t avro.Type) {
	switch t {
	case avro.Boolean:
		w.skip(1)
	case avro.Float:
		w.skip(4)
	case avro.Double:
		w.skip(8)
	case avro.Int, avro.Long, avro.Enum:
		w.long()
	case avro.String, avro.Bytes:
		w.skip(w.long())
	}
}

func (w *walker) blocks(item avro.Schema, keyed bool, depth int) {
	for count := w.long(); count != 0 && w.err == nil; count = w.long() {
		// A negative count is followed by the block's size in bytes.
		sized, size := count < 0, int64(0)
		if sized {
			count, size = -count, w.long()
		}
		if count < 0 || count > w.items {
			w.fail(errInvalid)
			return
		}
		before := len(w.rest)
		for ; count > 0 && w.err == nil; count-- {
			left := len(w.rest)
			if keyed {
				w.primitive(avro.String)
			}
			if w.value(item, depth); len(w.rest) == left {
				w.items--
			}
		}
		if sized && size != int64(before-len(w.rest)) {
			w.fail(errInvalid)
		}
	}
}

func (w *walker) long() int64 {
	value, n := binary.Varint(w.rest)
	if n < 0 {
		w.fail(errInvalid)
	} else if n == 0 {
		w.fail(errShort)
	}
	w.rest = w.rest[max(n, 0):]
	return value
}

func (w *walker) skip(size int64) {
	switch {
	case size < 0:
		w.fail(errInvalid)
	case size > int64(len(w.rest)):
		w.fail(errShort)
	default:
		w.rest = w.rest[size:]
	}
}
