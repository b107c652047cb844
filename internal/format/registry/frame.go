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

var errUnframed = errors.New("it does not start with a schema registry's id")

// Frame returns what goes before an Avro payload.
func Frame(id int) []byte { return binary.BigEndian.AppendUint32([]byte{0}, uint32(id)) }

// Unframe takes the reference from the record's header or else from the start of
// data. For Protobuf, a list of message indexes follows it.
func Unframe(at codec.Place, data []byte, indexed bool) (ref Ref, payload []byte, err error) {
	header := (&record.Record{Headers: at.Headers}).Header("__" + part(at) + "_schema_id")
	frame := data
	if header != nil {
		frame = header
	}
	switch {
	// An id is never negative, and a registry would not call such a one unknown.
	case len(frame) >= 5 && frame[0] == 0 && frame[1] < 0x80:
		ref.ID, frame = int(binary.BigEndian.Uint32(frame[1:])), frame[5:]
	case len(frame) >= 17 && frame[0] == 1:
		ref.GUID, frame = uuid.UUID(frame[1:17]).String(), frame[17:]
	default:
		return ref, nil, errUnframed
	}
	if header != nil {
		return ref, data, nil
	} else if !indexed {
		return ref, frame, nil
	}
	for i, count := int64(0), int64(0); i <= count; i++ {
		value, n := binary.Varint(frame)
		if n <= 0 || value < 0 {
			return ref, nil, errors.New("its list of message indexes is cut off or negative")
		}
		if frame = frame[n:]; i == 0 {
			count = value
		}
	}
	return ref, frame, nil
}
