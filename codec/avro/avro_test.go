package avro_test

import (
	"context"
	"encoding/binary"
	"strings"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// inbox keeps what a listener on the topic "in" has decoded.
type inbox[T any] struct {
	*listenertest.App
	got []T
}

func listen[T any](t *testing.T, format codec.Format, modules ...fx.Option) *inbox[T] {
	t.Helper()
	in := new(inbox[T])
	in.App = listenertest.New(t, append(modules, listener.For(func() *inbox[T] { return in }, listener.Group("service"), listener.Topics("in"), listener.Format(format),
		listener.OnEvery(func(in *inbox[T], _ context.Context, value T) error { in.got = append(in.got, value); return nil })))...)
	return in
}

// refuses requires that data is dead-lettered at once, for that reason.
func (in *inbox[T]) refuses(t *testing.T, data, reason string) {
	t.Helper()
	before := len(in.DeadLetters("in"))
	in.Send("in", "k", []byte(data))
	letters := in.DeadLetters("in")
	if len(letters) == before {
		t.Fatalf("%.40q is no dead letter; decoded: %v", data, in.got)
	}
	if f := letters[before].Failure(); f.Cause != "headwater.Undecodable" || !strings.Contains(f.Message, reason) {
		t.Errorf("%.40q failed with %v, not %q", data, f, reason)
	}
}

func long(n int64) string { return string(binary.AppendVarint(nil, n)) }

func str(s string) string { return long(int64(len(s))) + s }

func record(name string, fields ...string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(fields, ",") + `]}`
}

func field(name, schema string) string { return `{"name":"` + name + `","type":` + schema + `}` }

const (
	longs = `{"type":"array","items":"long"}`
	nulls = `{"type":"array","items":"null"}`
	ints  = `{"type":"map","values":"int"}`
)

type basket struct {
	Items  []int64        `avro:"items"`
	Counts map[string]int `avro:"counts"`
	Note   *string        `avro:"note"`
	Weight float64        `avro:"weight"`
}

var (
	basketSchema = record("Basket", field("items", longs), field("counts", ints), field("note", `["null","string"]`), field("weight", `"double"`))
	// The array has a block with a size, and then one without.
	basketData = long(-2) + long(2) + long(1) + long(2) + long(1) + long(3) + long(0) +
		long(1) + str("a") + long(7) + long(0) + long(1) + str("hi") + "\x00\x00\x00\x00\x00\x00\xf8\x3f"
)

func TestDataMustBeExactlyOneValue(t *testing.T) {
	in := listen[basket](t, avro.Format(basketSchema))
	for n := range len(basketData) {
		in.refuses(t, basketData[:n], "Avro data")
	}
	in.refuses(t, basketData+"\x00", "goes on")
	in.Send("in", "k", []byte(basketData))
	if len(in.got) != 1 || len(in.got[0].Items) != 3 || in.got[0].Counts["a"] != 7 || *in.got[0].Note != "hi" || in.got[0].Weight != 1.5 {
		t.Errorf("got %v", in.got)
	}
}

func TestHostileCountsAreRefused(t *testing.T) {
	for _, schema := range []string{longs, nulls, ints, `"string"`, `["null","int"]`, `{"type":"array","items":` + nulls + `}`} {
		// A field that the Go type lacks is skipped, by other code than reads it.
		skipping, reading := listen[struct{}](t, avro.Format(record("R", field("x", schema)))), listen[any](t, avro.Format(schema))
		for _, data := range []string{long(1 << 62), long(1<<31) + long(0), long(-1<<63) + long(0), long(-1) + long(1<<62), long(1) + long(1<<63-1) + long(0) + long(1),
			strings.Repeat(long(60_000), 1000)} {
			skipping.refuses(t, data, "Avro data")
			reading.refuses(t, data, "Avro data")
		}
	}
}

type node struct {
	Next *node `avro:"next"`
}

var nodeSchema = record("Node", field("next", `["null","Node"]`))

func TestNestingIsBounded(t *testing.T) {
	in := listen[node](t, avro.Format(nodeSchema))
	in.refuses(t, strings.Repeat(long(1), 900_000)+long(0), "too deeply")
	if in.Send("in", "k", node{&node{}}); len(in.got) != 1 || in.got[0].Next == nil {
		t.Errorf("got %v", in.got)
	}
}

func TestBadSchemaStopsStartUp(t *testing.T) {
	env := app.Env(map[string]string{"KAFKA_BROKERS": harness.FreeAddr(t), "HTTP_ADDR": "off", "LOG_LEVEL": "error"})
	err := app.RunContext(t.Context(), env, listener.Produces[int]("out", listener.Format(avro.Format(`{"type":"integer"}`))),
		fx.Invoke(func(listener.Producer[int]) {}))
	if err == nil || !strings.Contains(err.Error(), "the Avro schema") {
		t.Errorf("the app ended with: %v", err)
	}
}
