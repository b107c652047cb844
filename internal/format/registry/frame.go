package registry

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/google/uuid"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/record"
)

// Ref names a schema by one of its fields.
type Ref struct {
	ID   int
	GUID string
}

func (r Ref) String() string { return cmp.Or(r.GUID, strconv.Itoa(r.ID)) }

// Framed is a key or a value, taken apart.
type Framed struct {
	Ref
	// Indexes lead from a Protobuf file to the message, through those it is nested in.
	Indexes []int
	Payload []byte
}

// maxIndexes bounds how deeply a Protobuf message's type is nested.
const maxIndexes = 100

var (
	errUnframed = errors.New("it does not start with a schema registry's id")
	errIndexes  = errors.New("its list of message indexes is cut off, negative or longer than 100")
	firstIndex  = []int{0}
)

// Frame returns what names a schema before a payload.
func Frame(id int) []byte { return binary.BigEndian.AppendUint32([]byte{0}, uint32(id)) }

// AppendIndexes adds what follows the id of a Protobuf schema.
func AppendIndexes(out []byte, indexes []int) []byte {
	if len(indexes) == 1 && indexes[0] == 0 {
		return append(out, 0)
	}
	out = binary.AppendVarint(out, int64(len(indexes)))
	for _, index := range indexes {
		out = binary.AppendVarint(out, int64(index))
	}
	return out
}

// HeaderName is that of the header which may hold the frame instead of the data.
func HeaderName(key bool) string {
	if key {
		return "__key_schema_id"
	}
	return "__value_schema_id"
}

// Unframe takes the reference from the record's header or else from the start of
// data. For Protobuf, which is indexed, a list of message indexes follows it.
func Unframe(at codec.Place, data []byte, indexed bool) (f Framed, err error) {
	header := (&record.Record{Headers: at.Headers}).Header(HeaderName(at.Key))
	frame := data
	if header != nil {
		frame = header
	}
	switch {
	// An id is never negative, and a registry would not call such a one unknown.
	case len(frame) >= 5 && frame[0] == 0 && frame[1] < 0x80:
		f.ID, frame = int(binary.BigEndian.Uint32(frame[1:])), frame[5:]
	case len(frame) >= 17 && frame[0] == 1:
		f.GUID, frame = uuid.UUID(frame[1:17]).String(), frame[17:]
	default:
		return f, errUnframed
	}
	if indexed && header != nil && len(frame) == 0 {
		f.Indexes = firstIndex
	} else if indexed {
		f.Indexes, frame, err = readIndexes(frame)
	}
	if f.Payload = frame; header != nil {
		f.Payload = data
	}
	return f, err
}

func readIndexes(data []byte) (indexes []int, rest []byte, err error) {
	count, n := binary.Varint(data)
	if n <= 0 || count < 0 || count > maxIndexes {
		return nil, nil, errIndexes
	} else if data = data[n:]; count == 0 {
		return firstIndex, data, nil
	}
	for range count {
		index, n := binary.Varint(data)
		if n <= 0 || index < 0 {
			return nil, nil, errIndexes
		}
		indexes, data = append(indexes, int(index)), data[n:]
	}
	return indexes, data, nil
}
