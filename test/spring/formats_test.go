package spring

import (
	"bytes"
	"context"
	"math/big"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/listener"
)

const (
	keySchema   = `{"type":"record","name":"Key","fields":[{"name":"region","type":"string"},{"name":"path","type":{"type":"array","items":"long"}}]}`
	orderSchema = `{"type":"record","name":"Order","fields":[
		{"name":"id","type":"long"}, {"name":"weight","type":"double"}, {"name":"paid","type":"boolean"},
		{"name":"note","type":["null","string"]}, {"name":"coupon","type":["null","string"]},
		{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","SENT"]}},
		{"name":"counts","type":{"type":"map","values":"int"}},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}}]}`
	orderJSON = `{"id":-9007199254740993,"weight":1.5,"paid":true,"note":{"string":"注文"},"coupon":null,"state":"SENT",
		"counts":{"a":-1},"at":1772368245123,"total":"\u0004\u00d2"}`
)

type avroKey struct {
	Region string  `avro:"region"`
	Path   []int64 `avro:"path"`
}

type avroOrder struct {
	ID     int64          `avro:"id"`
	Weight float64        `avro:"weight"`
	Paid   bool           `avro:"paid"`
	Note   *string        `avro:"note"`
	Coupon *string        `avro:"coupon"`
	State  string         `avro:"state"`
	Counts map[string]int `avro:"counts"`
	At     time.Time      `avro:"at"`
	Total  *big.Rat       `avro:"total"`
}

type keyed[K, V any] struct {
	Key   K `kafka:"key"`
	Value V `kafka:"payload"`
}

// echo reads a topic and writes what it has decoded to "<topic>-back".
func echo[K, V any](topic string, key, value listener.FormatOption, look func(K, V)) fx.Option {
	return listener.For(func(back listener.Output[V]) *listener.Output[V] { return &back },
		listener.Group(topic), listener.Topics(topic), key, value, listener.Emits[V](topic+"-back", key, value),
		listener.OnEvery(func(back *listener.Output[V], ctx context.Context, r keyed[K, V]) error {
			look(r.Key, r.Value)
			return back.EmitKeyed(ctx, r.Key, r.Value)
		}))
}

func TestAvroAndProtobufBytesAreThoseOfJava(t *testing.T) {
	k := newKafka(t, 3, "avro", "avro-back", "protobuf", "protobuf-back")
	const serialization = "=org.apache.kafka.common.serialization.ByteArray"
	spring := startSpring(t, k, "Formats",
		"spring.kafka.producer.key-serializer"+serialization+"Serializer", "spring.kafka.producer.value-serializer"+serialization+"Serializer",
		"spring.kafka.consumer.key-deserializer"+serialization+"Deserializer", "spring.kafka.consumer.value-deserializer"+serialization+"Deserializer")
	var ours notebook
	startHeadwater(t, k,
		echo("avro", listener.KeyFormat(avro.Format(keySchema)), listener.Format(avro.Format(orderSchema)), func(key avroKey, o avroOrder) {
			ours.note(key.Region, len(key.Path), o.ID, o.Weight, o.Paid, *o.Note, o.Coupon, o.State, o.Counts, o.At.Format(time.RFC3339Nano), o.Total.FloatString(2))
		}),
		echo("protobuf", listener.KeyFormat(protobuf.Format()), listener.Format(protobuf.Format()), func(key *timestamppb.Timestamp, value *typepb.Type) {
			ours.note(key.Seconds, key.Nanos, proto.Equal(value, &typepb.Type{Name: "注文", Syntax: typepb.Syntax_SYNTAX_PROTO3, Oneofs: []string{"a", ""},
				Fields: []*typepb.Field{{Number: -1, Packed: true, Kind: typepb.Field_TYPE_BYTES}}}))
		}),
	)

	// An encoder may split a long array into blocks, which would move the key.
	spring.act(keySchema, `{"region":"Zürich","path":[`+strings.Repeat("300,", 249)+`1]}`, orderSchema, orderJSON)
	expect(t, &ours, "Zürich 250 -9007199254740993 1.5 true 注文 <nil> SENT map[a:-1] "+instant+" 12.34", "-5 7 true")
	expect(t, spring, "avro true true", "protobuf true true")
	for _, topic := range []string{"avro", "protobuf"} {
		java, back := k.Read(topic)[0], k.Read(topic + "-back")[0]
		if !bytes.Equal(java.Key, back.Key) || !bytes.Equal(java.Value, back.Value) || java.Partition != back.Partition {
			t.Errorf("%s:\nJava wrote %x %x to %d\n  Go wrote %x %x to %d", topic, java.Key, java.Value, java.Partition, back.Key, back.Value, back.Partition)
		}
	}
}
