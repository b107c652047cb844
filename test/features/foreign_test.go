package features_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

type depot struct {
	City  string `json:"city"`
	Docks int    `json:"docks"`
}

func (d depot) Validate() error {
	if d.Docks < 0 {
		return errors.New("docks are negative")
	}
	return nil
}

type siteKey struct {
	Firm string `json:"firm" avro:"firm"`
	Site int    `json:"site" avro:"site"`
}

func mentions(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in: %s", part, got)
		}
	}
}

func TestAValueThatFillsNoFieldIsRefusedByHandlersAndTables(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		var depots state.Table[string, depot]
		a := start(state.ReadTable[string, depot]("depots"), fx.Populate(&depots),
			s.on(listener.OnEvery(func(s *service, ctx context.Context, d depot) error { return s.note(ctx, d) })))
		for value, cause := range map[string]string{
			`{"schema":{"type":"struct","fields":[]},"payload":{"city":"Ghent","docks":4}}`: "connect.Format",
			`{"before":null,"after":{"city":"Ghent"},"source":{},"op":"c"}`:                 "connect.Format",
			`{"data":{"city":"Ghent"}}`:                 `inside "data"`,
			`{"ci_ty":"Ghent"}`:                         `"ci_ty" is spelled "city"`,
			"\x00\x00\x00\x00\x07" + `{"city":"Ghent"}`: "jsonschema.Registered",
			`{"city":"Ghent","docks":-1}`:               "docks are negative",
		} {
			before := len(a.DeadLetters("in"))
			a.Send("in", "k", []byte(value))
			if letters := a.DeadLetters("in"); len(letters) == before {
				t.Errorf("%q was handled as %v", value, s.take())
			} else {
				mentions(t, letters[before].Failure().Message, cause)
			}
			a.Send("depots", "k", []byte(value))
			mentions(t, harness.Row(t, depots, "k"), "error: ", cause)
		}
		a.Send("in", "k", []byte(`{}`))
		a.Send("in", "k", []byte(`{"DOCKS":0,"other":1}`))
		s.want("{ 0}", "{ 0}")
	})
}

func TestNumbersInUntypedPartsAreEmittedUnchanged(t *testing.T) {
	both(t, func(t *testing.T, _ *service, start starter) {
		type out = listener.Output[map[string]any]
		a := start(listener.For(func(o out) *out { return &o }, listener.Group("g"), listener.Topics("in"), listener.Emits[map[string]any]("out"),
			listener.OnEvery(func(o *out, ctx context.Context, value map[string]any) error {
				if _, ok := value["small"].(float64); !ok {
					t.Errorf("a small number is a %T", value["small"])
				}
				return o.Emit(ctx, "k", value)
			})))
		const value = `{"data":{"rates":[0.12345678901234567890123],"shipment":1830417265509912577},"small":2.5}`
		a.Send("in", "k", []byte(value))
		equal(t, []string{value}, values(a.Records("out")))
	})
}

func TestATableFindsAJSONKeyHoweverItIsWritten(t *testing.T) {
	both(t, func(t *testing.T, _ *service, start starter) {
		var sites state.Table[siteKey, string]
		a := start(state.ReadTable[siteKey, string]("sites", listener.KeyFormat(codec.JSON)), fx.Populate(&sites))
		a.Send("sites", []byte(`{"site":2, "firm":"Aho"}`), "reordered")
		a.Send("sites", []byte(`{"firm":"Aho \u0026 Sons","site":1}`), "as an earlier release wrote it")
		equal(t, "reordered", harness.Row(t, sites, siteKey{"Aho", 2}))
		equal(t, "as an earlier release wrote it", harness.Row(t, sites, siteKey{"Aho & Sons", 1}))
		a.Advance(time.Second)
		a.Send("sites", []byte(`{"firm":"Aho & Sons","site":1}`), nil)
		equal(t, "none", harness.Row(t, sites, siteKey{"Aho & Sons", 1}))

		const wider = `{"firm":"Aho","site":2,"region":"north"}`
		a.Send("sites", []byte(wider), "another row")
		equal(t, "reordered", harness.Row(t, sites, siteKey{"Aho", 2}))
		mentions(t, harness.Row(t, sites, siteKey{"Aho", 3}), "error: ", `"region"`)
		a.Send("sites", []byte(wider), nil)
		equal(t, "none", harness.Row(t, sites, siteKey{"Aho", 3}))
	})
}

func TestKeysOfAnotherFormatDoNotLookLikeAMissingKey(t *testing.T) {
	both(t, func(t *testing.T, _ *service, start starter) {
		var longs state.Table[int64, string]
		var texts state.Table[string, string]
		a := start(state.ReadTable[int64, string]("longs"), state.ReadTable[string, string]("texts"), fx.Populate(&longs, &texts))
		equal(t, "none", harness.Row(t, longs, 31))
		a.Send("longs", []byte("\x00\x00\x00\x00\x00\x00\x00\x1f"), "x")
		mentions(t, harness.Row(t, longs, 31), "error: ", "codec.BigEndian")
		a.Send("texts", `{"id":31}`, "x")
		mentions(t, harness.Row(t, texts, "31"), "error: ", "JSON", "listener.KeyFormat")
		equal(t, "x", harness.Row(t, texts, `{"id":31}`))
	})
}

func TestATableFindsAnAvroKeyOfAnotherSchemaIDAndRegistersNothing(t *testing.T) {
	both(t, func(t *testing.T, _ *service, start starter) {
		const fields = `"type":"record","name":"Key","fields":[{"name":"firm","type":"string"},{"name":"site","type":"int"}`
		server := registrytest.Start(t)
		id := server.Add(registrytest.Schema{Subject: "sites-key", Text: `{` + fields + `],"connect.name":"Key"}`})
		wider := server.Add(registrytest.Schema{Subject: "sites-key", Text: `{` + fields + `,{"name":"region","type":"int"}]}`})
		var sites state.Table[siteKey, string]
		a := start(server.Env(), state.ReadTable[siteKey, string]("sites", listener.KeyFormat(avro.Registered(`{`+fields+`]}`))), fx.Populate(&sites))
		a.Send("sites", append(registry.Frame(id), "\x06Aho\x04"...), "framed")
		a.SendRecord(listener.Record{Topic: "sites", Key: []byte("\x06Aho\x06"), Value: []byte("in a header"),
			Headers: []listener.Header{{Name: "__key_schema_id", Value: registry.Frame(id)}}})
		a.Send("sites", append(registry.Frame(wider), "\x06Aho\x04\x02"...), "another row")
		equal(t, []string{"framed", "in a header"}, []string{harness.Row(t, sites, siteKey{"Aho", 2}), harness.Row(t, sites, siteKey{"Aho", 3})})
		mentions(t, harness.Row(t, sites, siteKey{"Aho", 4}), "error: ", "region")
		equal(t, 2, len(server.Schemas()))
	})
}

func TestASchemaIDInAHeaderIsCopiedOnlyWithItsBytes(t *testing.T) {
	both(t, func(t *testing.T, _ *service, start starter) {
		type out = listener.Output[[]byte]
		a := start(listener.For(func(o out) *out { return &o }, listener.Group("g"), listener.Topics("in"), listener.Emits[[]byte]("out"),
			listener.OnEvery(func(o *out, ctx context.Context, r listener.Record) error {
				return o.EmitKeyed(ctx, r.Key, []byte("another value"), r.Headers...)
			})))
		a.Send("in", "k", "v", listener.Header{Name: "__key_schema_id", Value: registry.Frame(1)}, listener.Header{Name: "__value_schema_id", Value: registry.Frame(2)})
		emitted := a.Records("out")[0]
		equal(t, [][]byte{registry.Frame(1), nil}, [][]byte{emitted.Header("__key_schema_id"), emitted.Header("__value_schema_id")})
	})
}
