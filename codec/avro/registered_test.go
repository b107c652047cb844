package avro_test

import (
	"encoding/json"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func frame(id int) string { return string(registry.Frame(id)) }

func TestWritersSchemaIsResolvedToTheServices(t *testing.T) {
	type address struct {
		City string `avro:"city"`
	}
	type customer struct {
		ID    int64    `avro:"id"`
		Name  *string  `avro:"name" json:",omitempty"`
		Tier  string   `avro:"tier"`
		Home  *address `avro:"home" json:",omitempty"`
		Score *int64   `avro:"score" json:",omitempty"`
	}
	addressSchema := record("Address", field("city", `"string"`))
	own := record("Customer", field("id", `"long"`), field("name", `["null","string"],"default":null,"aliases":["title"]`),
		field("tier", `{"type":"enum","name":"Tier","symbols":["LOW","HIGH"],"default":"LOW"},"default":"HIGH"`),
		field("home", `["null",`+addressSchema+`],"default":null`), field("score", `["null","long"],"default":null`))
	server := registrytest.Start(t)
	version := server.Add(registrytest.Schema{Subject: "address", Text: record("Address", field("zip", `"int"`), field("city", `"string"`))})
	in := listen[customer](t, avro.Registered(own), server.Env())
	id, tiers := field("id", `"long"`), field("tier", `{"type":"enum","name":"Tier","symbols":["HIGH","GOLD","LOW"]}`)
	for _, c := range []struct{ name, field, data, want string }{
		{"defaults", "", "", `"Tier":"HIGH"`},
		{"dropped field", field("old", ints), long(1) + str("a") + long(1) + long(0), `"Tier":"HIGH"`},
		{"made nullable", field("name", `"string"`), str("Ada"), `"Name":"Ada","Tier":"HIGH"`},
		{"union reordered", field("name", `["string","null"]`), long(0) + str("Ada"), `"Name":"Ada","Tier":"HIGH"`},
		{"alias", field("title", `["null","string"]`), long(1) + str("Ada"), `"Name":"Ada","Tier":"HIGH"`},
		{"symbols reordered", tiers, long(2), `"Tier":"LOW"`},
		{"unknown symbol", tiers, long(1), `"Tier":"LOW"`},
		{"promoted in a union", field("score", `["null","int"]`), long(1) + long(9), `"Tier":"HIGH","Score":9`},
		{"promoted and made nullable", field("score", `"int"`), long(9), `"Tier":"HIGH","Score":9`},
		{"reference", field("home", `["null","Address"]`), long(1) + long(8000) + str("Bern"), `"Tier":"HIGH","Home":{"City":"Bern"}`},
		{"reference made nullable", field("home", `"Address"`), long(8000) + str("Bern"), `"Tier":"HIGH","Home":{"City":"Bern"}`},
	} {
		writer := record("Customer", field("id", `"int"`))
		if c.field != "" {
			writer = record("Customer", c.field, id)
		}
		schemaID := server.Add(registrytest.Schema{Subject: "in-value", Text: writer, References: []registrytest.Reference{{Name: "Address", Subject: "address", Version: version}}})
		in.got = nil
		in.Send("in", "k", []byte(frame(schemaID)+c.data+long(5)))
		if got, _ := json.Marshal(in.got); string(got) != `[{"ID":5,`+c.want+`}]` {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
	for _, letter := range in.DeadLetters("in") {
		t.Error(letter.Failure().Message)
	}
}

func TestDefaultsAndPromotionsOfEveryType(t *testing.T) {
	inner := record("Inner", field("n", `"long"`), field("u", `["null","int"],"default":null`), field("s", `"string","default":"x"`))
	server := registrytest.Start(t)
	in := listen[map[string]any](t, avro.Registered(record("R",
		field("a", `"boolean","default":true`), field("b", `"float","default":1.5`), field("c", `"bytes","default":"\u00ff"`),
		field("d", `{"type":"fixed","name":"F","size":2},"default":"ab"`), field("e", longs+`,"default":[1,2]`), field("f", ints+`,"default":{"k":3}`),
		field("g", inner+`,"default":{"n":4}`), field("h", `{"type":"long","logicalType":"timestamp-millis"},"default":0`),
		field("i", `{"type":"array","items":"double"}`), field("j", `{"type":"map","values":"float"}`), field("k", `"string"`))), server.Env())
	id := server.Add(registrytest.Schema{Subject: "in-value", Text: record("R", field("k", `"bytes"`), field("j", ints), field("i", `{"type":"array","items":"float"}`))})
	in.Send("in", "k", []byte(frame(id)+str("text")+long(1)+str("k")+long(6)+long(0)+long(-1)+long(4)+"\x00\x00\xc0\x3f"+long(0)))
	const want = `[{"a":true,"b":1.5,"c":"/w==","d":[97,98],"e":[1,2],"f":{"k":3},"g":{"n":4,"s":"x","u":null},` +
		`"h":"1970-01-01T00:00:00Z","i":[1.5],"j":{"k":6},"k":"text"}]`
	if got, _ := json.Marshal(in.got); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestSchemaIsFetchedOnceHoweverItIsNamed(t *testing.T) {
	server := registrytest.Start(t)
	id := server.Add(registrytest.Schema{Text: `"string"`})
	in := listen[string](t, avro.Registered(`"string"`), server.Env())
	const guid = "\x010123456789abcdef"
	for range 3 {
		in.Send("in", "k", []byte(frame(id)+str("a")))
		in.Send("in", "k", []byte(guid+str("a")))
		in.Send("in", "k", []byte(str("a")), listener.Header{Name: "__value_schema_id", Value: []byte(guid)})
		server.Fail(registrytest.Down)
	}
	if len(in.got) != 9 || len(server.Requests()) != 2 {
		t.Errorf("got %q with %d requests, not one for the id and one for the GUID", in.got, len(server.Requests()))
	}
}

func TestRecordsThatTheRegistrySpeaksAgainstAreDeadLettered(t *testing.T) {
	server := registrytest.Start(t)
	in := listen[node](t, avro.Registered(nodeSchema), server.Env())
	add := func(language registry.Language, text string) string {
		return frame(server.Add(registrytest.Schema{Subject: "in-value", Language: language, Text: text}))
	}
	own := add(registry.Avro, nodeSchema)
	in.refuses(t, `{"next":null}`, "does not start with")
	in.refuses(t, own+long(1), "ends too early")
	in.refuses(t, add(registry.Avro, `"string"`)+str("a"), "cannot be read as")
	in.refuses(t, add(registry.JSONSchema, `{"type":"string"}`)+`"a"`, "not Avro")
	in.refuses(t, add(registry.Avro, record("Node")), "no field next")
	wider := add(registry.Avro, record("Node", field("next", `["null","Node","int"]`), field("n", `"int"`)))
	in.refuses(t, wider+long(2)+long(0)+long(0), "int cannot be read as")
	if in.Send("in", "k", []byte(wider+long(1)+long(0)+long(7)+long(7))); len(in.got) != 1 || in.got[0].Next == nil {
		t.Errorf("got %v", in.got)
	}
}

func TestMockRegistryKnowsOnlyWhatWasSent(t *testing.T) {
	in := listen[string](t, avro.Registered(`"string"`), app.Env(map[string]string{"SCHEMA_REGISTRY_URL": "mock://"}))
	in.refuses(t, frame(99)+str("a"), "has no schema 99")
}

func TestKeyAndValueAreRegisteredOnceUnderTheirSubjects(t *testing.T) {
	server := registrytest.Start(t)
	var producer listener.Producer[string]
	a := listenertest.New(t, server.Env(), fx.Populate(&producer),
		listener.Produces[string]("out", listener.KeyFormat(avro.Registered(`"long"`)), listener.Format(avro.Registered(`"string"`))))
	for range 3 {
		if err := producer.SendKeyed(t.Context(), int64(7), "a"); err != nil {
			t.Fatal(err)
		}
	}
	if r := a.Records("out")[2]; string(r.Key) != "\x00\x00\x00\x00\x01\x0e" || string(r.Value) != "\x00\x00\x00\x00\x02\x02a" {
		t.Errorf("it wrote %q and %q", r.Key, r.Value)
	}
	if s := server.Schemas(); len(server.Requests()) != 2 || s[0].Subject != "out-key" || s[1].Subject != "out-value" {
		t.Errorf("%d requests registered %v", len(server.Requests()), s)
	}
	if err := producer.SendKeyed(t.Context(), "seven", "a"); err == nil {
		t.Error("a string passed for a long")
	}
}
