package avrowire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

const (
	// maxEmptyItems bounds the values that take no bytes, such as nulls in an array.
	maxEmptyItems = 1 << 16
	// maxDepth bounds the nesting that a recursive schema allows.
	maxDepth = 1000
)

var (
	errShort   = errors.New("the Avro data ends too early")
	errLong    = errors.New("the Avro data goes on after the schema's end")
	errInvalid = errors.New("the Avro data has an impossible count, size, symbol, boolean or union branch")
	errDeep    = errors.New("the Avro data is nested too deeply")
)

// Check walks the data without allocating, and requires exactly one value of the
// schema. Decoders trust their input: they accept data that is cut off, cut an int
// to 32 bits, and allocate and loop on the word of a count.
func Check(schema *Schema, data []byte) error {
	w := walk(data)
	if w.value(schema, 0); w.err == nil && len(w.rest) > 0 {
		return errLong
	}
	return w.err
}

// BranchOf returns the type of the value that data holds: the schema, unless that is a union.
func BranchOf(schema *Schema, data []byte) (*Schema, error) {
	if schema.Kind != Union {
		return schema, nil
	}
	w := walk(data)
	if i := w.index(len(schema.Branches)); w.err == nil {
		return schema.Branches[i], nil
	}
	return nil, w.err
}

type walker struct {
	rest []byte
	// items is the largest count that a block can have. Empty values use it up.
	items int64
	err   error
}

func walk(data []byte) walker { return walker{rest: data, items: int64(len(data)) + maxEmptyItems} }

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// fieldError names the innermost field in which something went wrong.
type fieldError struct {
	field string
	err   error
}

func (e fieldError) Error() string { return "field " + e.field + ": " + e.err.Error() }

func inField(name string, err error) error {
	if _, named := errors.AsType[fieldError](err); named || err == nil {
		return err
	}
	return fieldError{name, err}
}

func (w *walker) value(s *Schema, depth int) {
	if depth > maxDepth {
		w.fail(errDeep)
	}
	if w.err != nil {
		return
	}
	switch s.Kind {
	case Record:
		w.record(s, depth+1)
	case Union:
		if i := w.index(len(s.Branches)); w.err == nil {
			w.value(s.Branches[i], depth)
		}
	case Array, Map:
		w.blocks(s, depth+1)
	case Enum:
		w.index(len(s.Symbols))
	case Boolean:
		if b := w.take(1); w.err == nil && b[0] > 1 {
			w.fail(errInvalid)
		}
	case Int:
		if n := w.long(); n < math.MinInt32 || n > math.MaxInt32 {
			w.fail(fmt.Errorf("the Avro data has %d where an int, of 32 bits, must be", n))
		}
	case Long:
		w.long()
	case Float:
		w.take(4)
	case Double:
		w.take(8)
	case String, Bytes, Fixed:
		w.bytes(s)
	}
}

func (w *walker) record(s *Schema, depth int) {
	before := len(w.rest)
	for i := range s.Fields {
		if w.value(s.Fields[i].Schema, depth); w.err != nil {
			w.err = inField(s.Fields[i].Name, w.err)
			return
		}
	}
	// Records of records could otherwise double the work at each level, for no bytes.
	if len(w.rest) == before {
		if w.items--; w.items < -maxEmptyItems {
			w.fail(errInvalid)
		}
	}
}

func (w *walker) blocks(s *Schema, depth int) {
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
			if s.Kind == Map {
				w.take(w.long())
			}
			if w.value(s.Items, depth); len(w.rest) == left {
				w.items--
			}
		}
		if sized && size != int64(before-len(w.rest)) {
			w.fail(errInvalid)
		}
	}
}

// nextBlock returns the count of a block in data that has passed [Check].
func (w *walker) nextBlock() int64 {
	count := w.long()
	if count < 0 {
		w.long()
		return -count
	}
	return count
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

// index reads one of n choices.
func (w *walker) index(n int) int {
	i := w.long()
	if i < 0 || i >= int64(n) {
		w.fail(errInvalid)
		return 0
	}
	return int(i)
}

// bytes reads a string, bytes or a fixed.
func (w *walker) bytes(s *Schema) []byte {
	if s.Kind == Fixed {
		return w.take(int64(s.Size))
	}
	return w.take(w.long())
}

// float reads a float or a double in data that has passed [Check].
func (w *walker) float(kind Kind) float64 {
	if kind == Float {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(w.take(4))))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(w.take(8)))
}

func (w *walker) take(size int64) (taken []byte) {
	switch {
	case size < 0:
		w.fail(errInvalid)
	case size > int64(len(w.rest)):
		w.fail(errShort)
	default:
		taken, w.rest = w.rest[:size], w.rest[size:]
	}
	return taken
}
