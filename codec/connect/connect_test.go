package connect_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/connect"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

func opened(t testing.TB) codec.Format {
	format, err := (&topology.Environment{Vars: environ.Vars{}}).Open(connect.Format(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return format
}

func read[T any](t *testing.T, data string) string {
	var value T
	if err := opened(t).Decode(codec.Place{}, []byte(data), &value); err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(value)
}

func want(t *testing.T, got, wanted string) {
	t.Helper()
	if cause, refused := strings.CutPrefix(wanted, "error: "); got != wanted && (!refused || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, cause)) {
		t.Errorf("got %s\nwant %s", got, wanted)
	}
}

// column reads a value of a logical type into a field of type T.
func column[T any](t *testing.T, name, value string) string {
	return read[struct{ C T }](t, `{"schema":{"type":"struct","fields":[{"field":"c","name":"`+name+`","parameters":{"scale":"2"}}]},"payload":{"c":`+value+`}}`)
}

func TestColumnsAreReadByTheirLogicalType(t *testing.T) {
	const own, debezium = "org.apache.kafka.connect.data.", "io.debezium.time."
	want(t, column[decimal.Decimal](t, own+"Decimal", `"BOI="`), "{12.5}")
	want(t, column[decimal.Decimal](t, own+"Decimal", `"/w=="`), "{-0.01}")
	want(t, column[decimal.Decimal](t, own+"Decimal", `12345678901234567890.25`), "{12345678901234567890.25}")
	want(t, column[string](t, own+"Decimal", `"BOI="`), "{12.50}")
	want(t, column[int](t, own+"Decimal", `"BOI="`), "error: column C")
	want(t, column[decimal.Decimal](t, "io.debezium.data.VariableScaleDecimal", `{"scale":3,"value":"BOI="}`), "{1.25}")
	want(t, column[time.Time](t, own+"Date", "20513"), "{2026-03-01 00:00:00 +0000 UTC}")
	want(t, column[time.Time](t, debezium+"Date", "-1"), "{1969-12-31 00:00:00 +0000 UTC}")
	want(t, column[time.Time](t, debezium+"Timestamp", "1772368245123"), "{2026-03-01 12:30:45.123 +0000 UTC}")
	want(t, column[time.Time](t, debezium+"MicroTimestamp", "1772368245123456"), "{2026-03-01 12:30:45.123456 +0000 UTC}")
	want(t, column[time.Time](t, debezium+"NanoTimestamp", "1772368245123456789"), "{2026-03-01 12:30:45.123456789 +0000 UTC}")
	want(t, column[time.Time](t, debezium+"ZonedTimestamp", `"2026-03-01T12:30:45Z"`), "{2026-03-01 12:30:45 +0000 UTC}")
	want(t, column[time.Time](t, debezium+"MicroTimestamp", "9223372036825200000"), "error: infinity")
	want(t, column[time.Duration](t, debezium+"MicroTime", "45045000001"), "{12h30m45.000001s}")
	want(t, column[time.Duration](t, debezium+"MicroTime", "-90000000000"), "{-25h0m0s}")
	want(t, column[bool](t, "", "1"), "{true}")
	want(t, column[map[string]int](t, "io.debezium.data.Json", `"{\"a\":1}"`), "{map[a:1]}")
	want(t, column[any](t, "", "1830417265509912577"), "{1830417265509912577}")
}

func TestWithoutASchemaATagSaysWhatAColumnMeans(t *testing.T) {
	type tagged struct {
		At time.Time `connect:"micros"`
	}
	want(t, read[tagged](t, `{"at":1772368245000000}`), "{2026-03-01 12:30:45 +0000 UTC}")
	want(t, read[tagged](t, `{"at":1772368245000}`), "error: a larger unit")
	want(t, read[tagged](t, `{"at":1772368245000000000}`), "error: a smaller unit")
	want(t, read[struct{ At time.Time }](t, `{"at":1772368245000000}`), `error: connect:"micros"`)
	want(t, read[struct{ Price decimal.Decimal }](t, `{"price":"BOI="}`), `error: connect:"scale=2"`)
	want(t, read[struct{ Price decimal.Decimal }](t, `{"price":"12.50"}`), "{12.5}")
	_, err := (&topology.Environment{}).Open(connect.Format(), reflect.TypeFor[connect.Change[struct {
		At time.Time `connect:"ms"`
	}]]())
	want(t, fmt.Sprint("error: ", err), "error: unknown tag")
}

type part struct {
	ID    int    `json:"id"`
	Notes string `json:"notes"`
}

const leftOut = `{"id":1,"notes":"__debezium_unavailable_value"}`

func event(op, before, after string) string {
	return `{"before":` + before + `,"after":` + after + `,"source":{"connector":"postgresql","table":"parts"},"op":"` + op + `"}`
}

func TestAColumnThatWasLeftOutIsNoValue(t *testing.T) {
	want(t, read[part](t, leftOut), "error: connect.Maybe")
	want(t, read[struct{ Notes []byte }](t, `{"notes":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="}`), "error: connect.Maybe")
	want(t, read[map[string]any](t, leftOut), "error: connect.Maybe")
	want(t, read[struct{ ID int }](t, leftOut), "{1}")
	want(t, read[struct{ Notes connect.Maybe[string] }](t, leftOut), "{{ false}}")
	want(t, read[struct{ Notes connect.Maybe[string] }](t, `{"notes":"long"}`), "{{long true}}")
	want(t, read[part](t, event("u", `{"id":1,"notes":"long"}`, leftOut)), "{1 long}")
	want(t, read[part](t, `{"id":1}`), `error: no column "notes"`)
	want(t, read[struct{ PartID int }](t, `{"part_id":1}`), "error: is spelled")
}

type calls struct{ all []string }

func TestHandlersSeeDeletesInEverySpelling(t *testing.T) {
	changes, rows := new(calls), new(calls)
	a := listenertest.New(t,
		listener.For(func() *calls { return changes }, listener.Group("changes"), listener.Topics("parts"), listener.Format(connect.Format()),
			listener.OnEvery(func(c *calls, _ context.Context, p connect.Change[part]) error {
				c.all = append(c.all, fmt.Sprint(p.Op, " ", p.Before, p.Unknown, p.After, p.Tombstone))
				return nil
			})),
		listener.For(func() **calls { return &rows }, listener.Group("rows"), listener.Topics("parts"), listener.Format(connect.Format()),
			listener.OnEvery(func(c **calls, _ context.Context, p *part) error {
				(*c).all = append((*c).all, fmt.Sprint(p))
				return nil
			})))
	for _, c := range [][3]string{
		{event("c", "null", `{"id":1,"notes":"a"}`), "c <nil> [] &{1 a} false", "&{1 a}"},
		{`{"id":1,"notes":"a","__deleted":"false"}`, "upsert <nil> [] &{1 a} false", "&{1 a}"},
		{event("d", `{"id":1,"notes":""}`, "null"), "d &{1 } [notes] <nil> false", "<nil>"},
		{event("d", "null", "null"), "d <nil> [] <nil> false", "<nil>"},
		{`{"id":1,"notes":"a","__deleted":"true"}`, "d &{1 a} [] <nil> false", "<nil>"},
		{`{"id":1,"__op":"d"}`, "d &{1 } [notes] <nil> false", "<nil>"},
		{`{"schema":null,"payload":null}`, "d <nil> [] <nil> false", "<nil>"},
		{"", "d <nil> [] <nil> true", "<nil>"},
		{`{"source":{},"op":"t"}`, "t <nil> [] <nil> false", ""},
	} {
		var value []byte
		if changes.all, rows.all = nil, nil; c[0] != "" {
			value = []byte(c[0])
		}
		a.SendRecord(listener.Record{Topic: "parts", Value: value})
		want(t, strings.Join(changes.all, ";"), c[1])
		want(t, strings.Join(rows.all, ";"), c[2])
	}
	want(t, "error: "+a.DeadLetters("parts")[0].Failure().Message, "error: truncated")
}

func TestATableFollowsADatabase(t *testing.T) {
	for name, c := range map[string]struct {
		where   fx.Option
		options []listener.Option
	}{"memory": {fx.Options(), nil}, "broker and disk": {listenertest.OnBroker(), []listener.Option{disk.State()}}} {
		t.Run(name, func(t *testing.T) {
			var parts state.Table[int, part]
			a := listenertest.New(t, c.where, state.ReadTable[int, part]("parts", append(c.options, listener.Format(connect.Format()))...), fx.Populate(&parts))
			send := func(key, value string) { a.Advance(time.Second); a.Send("parts", []byte(key), []byte(value)) }
			table := func() string { return harness.Row(t, parts, 1) + harness.Row(t, parts, 2) + harness.Row(t, parts, 3) }
			a.SendRecord(listener.Record{Topic: "parts", Value: []byte(event("c", "null", `{"id":1,"notes":"a"}`))})
			want(t, harness.Row(t, parts, 1), "error: no keys")
			send(`{"schema":{"type":"struct"},"payload":{"id":1}}`, event("r", "null", `{"id":1,"notes":"long"}`))
			send(`{"id":2}`, event("c", "null", `{"id":2,"notes":"b"}`))
			send(`{"id": 1}`, event("u", "null", leftOut))
			send(`{"id":2}`, event("d", "null", "null"))
			a.Send("parts", 3, part{3, "c"})
			want(t, table(), "{1 long}none{3 c}")
			send(`{"id":4}`, event("u", "null", leftOut))
			want(t, harness.Row(t, parts, 4), "error: connect.Maybe")
			send(`{"id":5}`, "{")
			want(t, harness.Row(t, parts, 5), "error: not JSON")

			a.Advance(time.Second)
			a.SendRecord(listener.Record{Topic: "parts", Value: []byte(`{"source":{},"op":"t"}`)})
			send(`{"id":2}`, event("c", "null", `{"id":2,"notes":"new"}`))
			want(t, table(), "none{2 new}none")
			a.Stop()
			a.Start()
			want(t, table(), "none{2 new}none")
		})
	}
}

func TestAvroNeedsNoSchemaOfTheReader(t *testing.T) {
	server := registrytest.Start(t)
	write := func(schema, value string) []byte {
		parsed, err := avrowire.Parse(registry.Schema{Text: schema})
		if err != nil {
			t.Fatal(err)
		}
		data, err := avrowire.FromJSON(parsed, []byte(value))
		if err != nil {
			t.Fatal(err)
		}
		return append(registry.Frame(server.Add(registrytest.Schema{Text: schema})), data...)
	}
	const key = `{"type":"record","name":"Key","namespace":"my-shop.parts","fields":[{"name":"id","type":"long"}]}`
	const envelope = `{"type":"record","name":"Envelope","namespace":"my-shop.parts","fields":[
		{"name":"before","default":null,"type":["null",{"type":"record","name":"Value","fields":[
			{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2,"connect.name":"org.apache.kafka.connect.data.Decimal"}},
			{"name":"at","type":["null",{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}]},
			{"name":"weight","type":{"type":"record","name":"io.debezium.data.VariableScaleDecimal","fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}}]}]},
		{"name":"after","default":null,"type":["null","Value"]},
		{"name":"source","type":{"type":"record","name":"Source","fields":[]}},{"name":"op","type":"string"}]}`
	type priced struct {
		Price, Weight decimal.Decimal
		At            time.Time
	}
	var parts state.Table[int64, priced]
	a := listenertest.New(t, server.Env(), state.ReadTable[int64, priced]("parts", listener.Format(connect.Format())), fx.Populate(&parts))
	a.Send("parts", write(key, `{"id":7}`), write(envelope, `{"after":{"price":12.5,"at":1772368245000001,"weight":{"scale":3,"value":"BOI="}},"source":{},"op":"c"}`))
	want(t, harness.Row(t, parts, 7), "{12.5 1.25 2026-03-01 12:30:45.000001 +0000 UTC}")
	a.Send("parts", write(key, `{"id":7}`), write(envelope, `{"source":{},"op":"d"}`))
	want(t, harness.Row(t, parts, 7), "none")
}

// FuzzWhatIsReadIsReadAgain also holds a table's rows and keys to surviving their stored form.
func FuzzWhatIsReadIsReadAgain(f *testing.F) {
	type row struct {
		A *decimal.Decimal `json:"a" connect:"scale=2"`
		B *time.Time       `json:"b" connect:"micros"`
		C connect.Maybe[[]time.Duration]
		D map[string]any `json:"d,omitempty"`
	}
	for _, seed := range []string{
		event("u", `{"a":"BOI="}`, `{"a":{"scale":1,"value":"/w=="},"b":1772368245000000,"C":["PT1S"],"d":{"x":[1e30]}}`), leftOut, `{"a":1,"__deleted":true}`,
		`{"schema":{"fields":[{"field":"b","name":"io.debezium.time.Date"},{"field":"C","items":{"name":"io.debezium.time.Time"}}]},"payload":{"b":3,"C":[5]}}`,
	} {
		f.Add([]byte(seed))
	}
	format := opened(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second connect.Change[row]
		if format.Decode(codec.Place{}, data, &first) != nil || first.After == nil {
			return
		}
		written, err := format.Encode(codec.Place{}, first.After)
		if err != nil {
			return
		}
		err = format.Decode(codec.Place{}, written, &second)
		if again, _ := format.Encode(codec.Place{}, second.After); err != nil || string(again) != string(written) {
			t.Fatalf("%s was read from %q, and read again as %s, %v", written, data, again, err)
		}
	})
}
