package registry_test

import (
	"crypto/rand"
	"flag"
	"strings"
	"testing"

	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/codec/jsonschema"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/plan/topology"
)

var realURL = flag.String("registry", "", "the `URL` of a real registry that tests may write to")

// opened opens a format as an app of its own does, so that it has nothing cached.
func opened(t *testing.T, format codec.Format, autoRegister string) codec.Format {
	t.Helper()
	if *realURL == "" {
		t.Skip("needs a real registry: run make test-registry")
	}
	env := &topology.Environment{Vars: environ.Vars{"SCHEMA_REGISTRY_URL": *realURL, "SCHEMA_REGISTRY_AUTO_REGISTER": autoRegister}}
	format, err := env.Open(format, nil)
	if err != nil {
		t.Fatal(err)
	}
	return format
}

// exchange has one app register and write a value, a second find the same schema, and a third read.
func exchange(t *testing.T, writer codec.Format, value any, reader codec.Format, target any) error {
	t.Helper()
	at := codec.Place{Topic: rand.Text()}
	data, err := opened(t, writer, "true").Encode(at, value)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := opened(t, writer, "false").Encode(at, value); err != nil || string(again) != string(data) {
		t.Errorf("without auto-registration it wrote %x, %v, not %x", again, err, data)
	}
	return opened(t, reader, "false").Decode(at, data, target)
}

func TestRealRegistryServesAvroUnderEachStrategy(t *testing.T) {
	const wider = `{"type":"record","name":"shop.Order","fields":[{"name":"tax","type":"int","default":1},{"name":"total","type":"int"}]}`
	for _, strategy := range []codec.SubjectStrategy{codec.TopicName, codec.RecordName, codec.TopicRecordName} {
		var got order
		if err := exchange(t, avro.Registered(wider, codec.Registration{Strategy: strategy}), order{7}, avro.Registered(orderSchema), &got); err != nil || got.Total != 7 {
			t.Errorf("strategy %d: %v, %v", strategy, got, err)
		}
	}
}

func TestRealRegistryServesAvroReferences(t *testing.T) {
	type basket struct {
		Last order `avro:"last"`
	}
	const schema = `{"type":"record","name":"shop.Basket","fields":[{"name":"last","type":"shop.Order"}]}`
	writer := avro.Registered(schema, codec.Registration{References: []codec.Reference{{Name: "shop.Order", Subject: rand.Text(), Schema: orderSchema}}})
	var got basket
	if err := exchange(t, writer, basket{order{7}}, avro.Registered(strings.Replace(schema, `"shop.Order"`, orderSchema, 1)), &got); err != nil || got.Last.Total != 7 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRealRegistryServesJSONSchema(t *testing.T) {
	format := jsonschema.Registered(`{"$schema":"http://json-schema.org/draft-07/schema#","title":"Order","type":"object"}`)
	var got order
	if err := exchange(t, format, order{7}, format, &got); err != nil || got.Total != 7 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRealRegistryNamesAProtobufMessageWithImports(t *testing.T) {
	sent, got := &resourcepb.Resource{DroppedAttributesCount: 7}, &resourcepb.Resource{}
	if err := exchange(t, protobuf.Registered(), sent, protobuf.Registered(), got); err != nil || !proto.Equal(got, sent) {
		t.Errorf("got %v, %v", got, err)
	}
	if err := exchange(t, protobuf.Registered(), sent, protobuf.Registered(), &durationpb.Duration{}); err == nil || !strings.Contains(err.Error(), "v1.Resource, not google.protobuf.Duration") {
		t.Errorf("as another type: %v", err)
	}
}

func TestRealRegistrySpeaksAgainstJunk(t *testing.T) {
	for _, junk := range []string{"\x00\x7f\xff\xff\xf0", "\x00\x00\x00\x00\x00", "\x01 junk of more than sixteen bytes"} {
		if err := opened(t, avro.Registered(orderSchema), "false").Decode(codec.Place{Topic: "orders"}, []byte(junk), new(order)); err == nil || registry.Unavailable(err) {
			t.Errorf("%q: %v", junk, err)
		}
	}
}
