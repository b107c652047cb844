package protobuf_test

import (
	"context"
	"strings"
	"testing"

	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	"go.uber.org/fx"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// written sends a message three times, and requires that it reads back the same.
func written[M proto.Message](t *testing.T, server *registrytest.Server, format codec.Format, message M) []byte {
	t.Helper()
	var producer listener.Producer[M]
	a := listenertest.New(t, server.Env(), listener.Produces[M]("out", listener.Format(format)), fx.Populate(&producer))
	requests := -1
	for range 3 {
		if err := producer.Send(t.Context(), "k", message); err != nil {
			t.Fatal(err)
		} else if requests < 0 {
			requests = len(server.Requests())
		}
	}
	if further := len(server.Requests()) - requests; further > 0 {
		t.Errorf("it made %d further requests", further)
	}
	if got := listenertest.Emitted[M](a, "out")[2].Value; !proto.Equal(got, message) {
		t.Errorf("%v came back as %v", message, got)
	}
	return a.Records("out")[2].Value
}

func TestMessageIndexesFollowTheID(t *testing.T) {
	check := func(got []byte, want string) {
		t.Helper()
		if string(got) != "\x00\x00\x00\x00\x01"+want {
			t.Errorf("it wrote %x, not the id and %x", got, want)
		}
	}
	// The first message of its file, the eighth, and the second within the third.
	check(written(t, registrytest.Start(t), protobuf.Registered(), &durationpb.Duration{}), "\x00")
	check(written(t, registrytest.Start(t), protobuf.Registered(), wrapperspb.String("a")), "\x02\x0e"+"\x0a\x01a")
	check(written(t, registrytest.Start(t), protobuf.Registered(), &descriptorpb.DescriptorProto_ReservedRange{Start: new(int32(3))}), "\x04\x04\x02"+"\x08\x03")
}

func TestImportsAreRegisteredAsReferences(t *testing.T) {
	server := registrytest.Start(t)
	written(t, server, protobuf.Registered(), &resourcepb.Resource{DroppedAttributesCount: 1}) // Its file imports one other.
	s := server.Schemas()
	if len(s) != 2 || s[1].Subject != "out-value" || s[1].Type != registry.Protobuf || len(s[1].References) != 1 || s[1].References[0].Subject != s[0].Subject {
		t.Errorf("it registered %v", s)
	}
}

func TestEmptyMessageIsNoTombstone(t *testing.T) {
	if written(t, registrytest.Start(t), protobuf.Format(), &durationpb.Duration{}) == nil {
		t.Error("the value is null")
	}
}

func TestReadingNeedsNoRegistryAndRefusesBadData(t *testing.T) {
	var got []int64
	a := listenertest.New(t, listener.For(NewTimetable, listener.Group("service"), listener.Topics("in"), listener.Format(protobuf.Registered()),
		listener.OnEvery(func(_ *Timetable, _ context.Context, d *durationpb.Duration) error {
			got = append(got, d.Seconds)
			return nil
		})))
	const id = "\x00\x00\x00\x00\x09"
	a.Send("in", "k", []byte(id+"\x00\x08\x05"+"\x78\x01")) // With a field of a later version.
	a.Send("in", "k", []byte("\x08\x05"), listener.Header{Name: "__value_schema_id", Value: []byte(id + "\x00")})
	bad := []string{"\x08\x05", id, id + "\x00\x08", id + "\x00\x7a\xff\xff\xff\xff\x07"}
	for _, data := range bad {
		a.Send("in", "k", []byte(data))
	}
	if len(got) != 2 || got[0] != 5 || got[1] != 5 || len(a.DeadLetters("in")) != len(bad) {
		t.Errorf("got %v and %d dead letters", got, len(a.DeadLetters("in")))
	}
}

func TestOtherTypesStopStartUp(t *testing.T) {
	env := app.Env(map[string]string{"KAFKA_BROKERS": harness.FreeAddr(t), "HTTP_ADDR": "off", "LOG_LEVEL": "error"})
	err := app.RunContext(t.Context(), env, listener.For(NewTimetable, listener.Group("service"), listener.Topics("in"), listener.Format(protobuf.Format()),
		listener.OnEvery(func(*Timetable, context.Context, string) error { return nil })))
	if err == nil || !strings.Contains(err.Error(), "string is not a pointer to a Protobuf message") {
		t.Errorf("the app ended with: %v", err)
	}
}

func TestWritingWithoutARegistryStopsStartUp(t *testing.T) {
	env := app.Env(map[string]string{"KAFKA_BROKERS": harness.FreeAddr(t), "HTTP_ADDR": "off", "LOG_LEVEL": "error"})
	err := app.RunContext(t.Context(), env, listener.Produces[*durationpb.Duration]("out", listener.Format(protobuf.Registered())),
		fx.Invoke(func(listener.Producer[*durationpb.Duration]) {}))
	if err == nil || !strings.Contains(err.Error(), "SCHEMA_REGISTRY_URL: required") {
		t.Errorf("the app ended with: %v", err)
	}
}
