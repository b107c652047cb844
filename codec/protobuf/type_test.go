package protobuf_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// outcome sends a message with schema 1 and those indexes to a handler of M. It returns
// "handled", "waits" or the dead letter's cause and message.
func outcome[M proto.Message](t *testing.T, settings fx.Option, indexes string) string {
	t.Helper()
	result := "waits"
	a := listenertest.New(t, settings, listener.For(NewTimetable, listener.Group("service"), listener.Topics("in"), listener.Format(protobuf.Registered()),
		listener.OnEvery(func(*Timetable, context.Context, M) error { result = "handled"; return nil })))
	a.Send("in", "k", []byte("\x00\x00\x00\x00\x01"+indexes+"\x08\x05"))
	a.Advance(time.Minute)
	for _, letter := range a.DeadLetters("in") {
		result = letter.Failure().Cause + ": " + letter.Failure().Message
	}
	return result
}

func has(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in: %s", part, got)
		}
	}
}

func holding(t *testing.T, declarations string) *registrytest.Server {
	server := registrytest.Start(t)
	server.Add(registrytest.Schema{Subject: "in-value", Language: registry.Protobuf, Text: `syntax = "proto3"; package google.protobuf; ` + declarations})
	return server
}

const first, second, third, fifth = "\x00", "\x02\x02", "\x02\x04", "\x02\x08"

func TestAnotherMessageOfTheFileIsUndecodableWithoutARegistry(t *testing.T) {
	settings := fx.Options()
	has(t, outcome[*wrapperspb.Int64Value](t, settings, third), "handled")
	has(t, outcome[*wrapperspb.Int64Value](t, settings, fifth), "Undecodable", "holds google.protobuf.Int32Value, not google.protobuf.Int64Value")
	has(t, outcome[*durationpb.Duration](t, settings, second), "Undecodable", "message [1] of schema 1, not google.protobuf.Duration")
}

func TestRegistryHasTheLastWordOnTheMessagesType(t *testing.T) {
	server := holding(t, `import "gone.proto"; message Timestamp { int64 seconds = 1; } message Duration { int64 seconds = 1; }`)
	has(t, outcome[*durationpb.Duration](t, server.Env(), first), "Undecodable", "holds google.protobuf.Timestamp, not google.protobuf.Duration")
	has(t, outcome[*durationpb.Duration](t, server.Env(), second), "handled")

	server.Fail(registrytest.Down)
	has(t, outcome[*durationpb.Duration](t, server.Env(), first), "waits")
	has(t, outcome[*durationpb.Duration](t, server.Env(), second), "waits")
}

func TestNestedMessageIsFoundHoweverMapEntriesAreCounted(t *testing.T) {
	server := holding(t, `message Outer { map<string, string> tags = 1; message Inner {} }`)
	for _, indexes := range []string{"\x04\x00\x00", "\x04\x00\x02"} {
		has(t, outcome[*durationpb.Duration](t, server.Env(), indexes), "holds google.protobuf.Outer.Inner")
	}
}

func TestValueOfAnotherSchemaLanguageIsUndecodable(t *testing.T) {
	server := registrytest.Start(t)
	server.Add(registrytest.Schema{Subject: "in-value", Text: `"long"`})
	has(t, outcome[*durationpb.Duration](t, server.Env(), first), "Undecodable", "not Protobuf but Avro")
}
