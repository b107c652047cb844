package order

import (
	_ "embed"
	"encoding/json"

	"github.com/iskorotkov/avro/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order/orderpb"
)

// The Avro schemas.
const (
	PlacedSchema = `{"type":"record","name":"Placed","fields":[` + commonFields +
		`{"name":"sku","type":"string"},{"name":"quantity","type":"long"},{"name":"cents","type":"long"},{"name":"note","type":"string"}]}`
	CancelledSchema = `{"type":"record","name":"Cancelled","fields":[` + commonFields + `{"name":"refund","type":"long"},{"name":"reason","type":"string"}]}`

	commonFields = `{"name":"id","type":"string"},{"name":"customer","type":"int"},{"name":"serial","type":"long"},{"name":"sent","type":"long"},`
)

//go:embed orderpb/order.proto
var protoSchema string

// Schemas are those of the registry, in which they have the ids from 1.
var Schemas = []sr.Schema{{Schema: PlacedSchema}, {Schema: CancelledSchema}, {Schema: protoSchema, Type: sr.TypeProtobuf}}

var placedAvro, cancelledAvro = avro.MustParse(PlacedSchema), avro.MustParse(CancelledSchema)

// In returns the record's value in a binary format, framed for the registry.
func (r Record) In(format meter.Format) []byte {
	var placed Placed
	var cancelled Cancelled
	meter.Must(json.Unmarshal(r.Value, &placed))
	meter.Must(json.Unmarshal(r.Value, &cancelled))
	switch p, c := placed, cancelled; {
	case format == meter.Avro && r.Type == TypePlaced:
		return frame(1)(avro.Marshal(placedAvro, p))
	case format == meter.Avro:
		return frame(2)(avro.Marshal(cancelledAvro, c))
	case r.Type == TypePlaced:
		return frame(3, 0)(proto.Marshal(&orderpb.Placed{Id: p.ID, Customer: int32(p.Customer), Serial: p.Serial, Sku: p.SKU, Quantity: p.Quantity, Cents: p.Cents, Note: p.Note}))
	default:
		return frame(3, 1)(proto.Marshal(&orderpb.Cancelled{Id: c.ID, Customer: int32(c.Customer), Serial: c.Serial, Refund: c.Refund, Reason: c.Reason}))
	}
}

func frame(id int, message ...int) func([]byte, error) []byte {
	return func(body []byte, err error) []byte {
		meter.Must(err)
		header, err := new(sr.ConfluentHeader).AppendEncode(nil, id, message)
		meter.Must(err)
		return append(header, body...)
	}
}
