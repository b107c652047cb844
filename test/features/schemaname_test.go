package features_test

import (
	"context"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/codec/jsonschema"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func sizedSchema(name string) string {
	return `{"type":"record","name":"` + name + `","fields":[{"name":"N","type":"int"}]}`
}

func onAvro(name string) listener.Option {
	return listener.On(name, as[sized](name), listener.Format(avro.Registered(sizedSchema(name))))
}

func onMessage[M proto.Message]() listener.Option {
	var zero M
	name := proto.MessageName(zero)
	return listener.On(string(name), func(s *service, ctx context.Context, _ M) error { return s.note(ctx, name.Name()) }, listener.Format(protobuf.Registered()))
}

func framed(id int, data string) []byte { return append(registry.Frame(id), data...) }

func TestSchemasNameRoutesEachLanguage(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		server := registrytest.Start(t)
		one := server.Add(registrytest.Schema{Subject: "a", Text: sizedSchema("shop.A")})
		union := server.Add(registrytest.Schema{Text: `["shop.A",` + sizedSchema("shop.B") + "," + sizedSchema("other.A") + "]",
			References: []registrytest.Reference{{Name: "shop.A", Subject: "a", Version: 1}}})
		file := server.Add(registrytest.Schema{Language: registry.Protobuf, Text: `syntax = "proto3"; package google.protobuf; message Timestamp {} message Duration {}`})
		titled := server.Add(registrytest.Schema{Language: registry.JSONSchema, Text: `{"title":"C"}`})
		a := start(server.Env(), s.on(listener.TypeSchema(), listener.IgnoreOthers(), onAvro("shop.A"), onAvro("shop.B"),
			onMessage[*durationpb.Duration](), onMessage[*timestamppb.Timestamp](), listener.On("C", as[sized]("C"), listener.Format(jsonschema.Registered(`{}`)))))
		for _, value := range [][]byte{
			framed(one, "\x02"), framed(union, "\x00\x04"), framed(union, "\x02\x06"), framed(union, "\x04\x08"),
			framed(file, "\x00"), framed(file, "\x02\x02"), framed(titled, `{"N":5}`), []byte("{}"), nil,
		} {
			a.Send("in", "k", value)
		}
		s.want("shop.A {1}", "shop.A {2}", "shop.B {3}", "Timestamp", "Duration", "C {5}")
		startWith(t, failures(a), "Unroutable: finding the schema name: it does not start with")
	})
}

func TestRoutingBySchemaWaitsOutAnOutageEvenWithAFallback(t *testing.T) {
	s, server := &service{t: t}, registrytest.Start(t)
	id := server.Add(registrytest.Schema{Text: sizedSchema("A")})
	server.Fail(registrytest.Down)
	a := listenertest.New(t, server.Env(), s.on(listener.TypeSchema(), onAvro("A"), listener.Fallback(as[[]byte]("other"))))
	a.Send("in", "k", framed(id, "\x02"))
	a.Advance(time.Hour)
	s.want()
	server.Fail(0)
	var calls []string
	harness.Eventually(t, "the record to go on", func() bool {
		a.Advance(time.Minute)
		calls = s.take()
		return calls != nil
	})
	equal(t, []string{"A {1}"}, calls)
}

func TestMessagesOfOneFileAreRoutedWithoutARegistry(t *testing.T) {
	s := &service{t: t}
	a := listenertest.New(t, s.on(listener.TypeSchema(), onMessage[*wrapperspb.Int64Value](), onMessage[*wrapperspb.Int32Value](), onMessage[*durationpb.Duration]()))
	for _, indexes := range []string{"\x02\x04", "\x02\x08", "\x02\x02", "\x00"} {
		a.Send("in", "k", framed(1, indexes))
	}
	s.want("Int64Value", "Int32Value")
	startWith(t, failures(a), `Unroutable: no handler for schema name "google.protobuf.FloatValue"`,
		"Unroutable: finding the schema name: it could be google.protobuf.DoubleValue or google.protobuf.Duration")
}

func TestFieldIsFoundBehindARegistrysFrame(t *testing.T) {
	s := &service{t: t}
	a := listenertest.New(t, s.on(listener.TypeField("type"), listener.Format(jsonschema.Registered(`{}`)), listener.On("a", as[sized]("a"))))
	a.Send("in", "k", framed(1, `{"type":"a","n":1}`))
	s.want("a {1}")
}
