package avrowire_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/format/avrowire"
	"github.com/headwater/headwater/internal/format/registry"
)

func parse(t testing.TB, text string) *avrowire.Schema {
	t.Helper()
	schema, err := avrowire.Parse(registry.Schema{Text: text})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return schema
}

const (
	written = `{"type":"record","name":"R","fields":[{"name":"next","type":["null","R","int"]},
		{"name":"old","type":{"type":"array","items":"null"}},{"name":"n","type":"float"},
		{"name":"m","type":{"type":"map","values":{"type":"enum","name":"E","symbols":["A","B"]}}},
		{"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":2000,"scale":2}},
		{"name":"t","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
	read = `{"type":"record","name":"R","fields":[{"name":"n","type":["null","double"]},{"name":"added","type":"string","default":"x"},
		{"name":"t","type":{"type":"long","logicalType":"timestamp-nanos"}},
		{"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":1}},
		{"name":"m","type":{"type":"map","values":{"type":"enum","name":"E","symbols":["B"]}}},{"name":"next","type":["R","null"]}]}`
)

// FuzzSchemasAndData takes any two schemas: resolved data must fit the reader's, and the
// JSON of data must be valid and, where it can be written again, come back the same.
func FuzzSchemasAndData(f *testing.F) {
	f.Add(written, read, []byte("\x02\x00\x00abcd\x00\x02\x0a\x02\x04\x00abcd\x02\x02k\x02\x00\x02\x14\x03"))
	f.Add(`["null",{"type":"fixed","name":"a.F","size":2,"logicalType":"decimal","precision":4,"scale":1}]`,
		`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4,"scale":2}`, []byte("\x02\xff\x01"))
	f.Fuzz(func(t *testing.T, fromText, toText string, data []byte) {
		from, fromErr := avrowire.Parse(registry.Schema{Text: fromText})
		to, toErr := avrowire.Parse(registry.Schema{Text: toText})
		if fromErr != nil || toErr != nil || avrowire.Check(from, data) != nil {
			return
		}
		if out, err := avrowire.Resolve(from, to).Apply(data); err == nil && avrowire.Check(to, out) != nil {
			t.Errorf("it became %x: %v", out, avrowire.Check(to, out))
		}
		text, err := avrowire.ToJSON(from, data)
		if err == nil && !json.Valid(text) {
			t.Errorf("%s is not JSON", text)
		}
		if again, err := avrowire.FromJSON(from, text); err == nil && avrowire.Check(from, again) != nil {
			t.Errorf("%s became %x", text, again)
		}
	})
}

func logical(kind, name string) string { return `{"type":"` + kind + `","logicalType":"` + name + `"}` }

func decimal(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

func TestJSONComesBackAsItWasWritten(t *testing.T) {
	for schema, values := range map[string][]string{
		`"long"`:                            {"-9223372036854775808", "9007199254740993"},
		`"float"`:                           {"0.1", `"NaN"`, `"-Infinity"`},
		`"string"`:                          {`"<é>\n"`},
		`"bytes"`:                           {`"/wA="`, `""`},
		decimal(9, 2):                       {"12.34", "-1.28", "1.28", "0.00"},
		logical("int", "date"):              {`"1969-12-31"`, "2147483647"},
		logical("int", "time-millis"):       {`"23:59:59.999"`, "-1"},
		logical("long", "timestamp-micros"): {`"1969-12-31T23:59:59.999999Z"`, "9223372036854775807"},
		logical("long", "local-timestamp-millis"): {`"2026-03-01T12:30:45"`},
		`["null","string"]`:                       {"null", `"a"`},
		`["null",{"type":"map","values":"int"}]`:  {`{"map":1}`, `{}`},
		`["null","int","long"]`:                   {"null", `{"long":1}`},
		written:                                   {`{"next":{"int":1},"old":[null,null],"n":1.5,"m":{"a":"B","b":"A"},"d":0.10,"t":"2026-03-01T12:30:45.123Z"}`},
	} {
		for _, value := range values {
			data, err := avrowire.FromJSON(parse(t, schema), []byte(value))
			if back, _ := avrowire.ToJSON(parse(t, schema), data); err != nil || string(back) != value {
				t.Errorf("%s came back as %s, %v", value, back, err)
			}
		}
	}
}

func TestJSONIsWrittenAsTheSpecificationSays(t *testing.T) {
	for _, c := range [][3]string{
		{decimal(9, 2), `"12.34"`, "\x04\x04\xd2"},
		{decimal(9, 2), `-1.28`, "\x02\x80"},
		{logical("long", "timestamp-millis"), `"1970-01-01T01:00:00.001+01:00"`, "\x02"},
		{logical("long", "timestamp-millis"), `"1970-01-01 01:00:00.001+0100"`, "\x02"},
		{`["null","string"]`, `{"string":"a"}`, "\x02\x02a"},
		{`["int","string"]`, "\ufeff\"a\"", "\x02\x02a"},
		{`{"type":"record","name":"R","fields":[{"name":"b","type":"bytes","default":"\u00ff"}]}`, `{}`, "\x02\xff"},
	} {
		if data, err := avrowire.FromJSON(parse(t, c[0]), []byte(c[1])); err != nil || !bytes.Equal(data, []byte(c[2])) {
			t.Errorf("%s became %x, %v", c[1], data, err)
		}
	}
}

func TestJSONThatWouldChangeIsRefused(t *testing.T) {
	const node = `{"type":"record","name":"N","fields":[{"name":"next","type":["null","N"]}]}`
	for _, c := range [][3]string{
		{`"int"`, "8589934592", "want int"}, {`"long"`, "1.5", "want long"}, {`"long"`, "1e999999999", "want long"}, {`"float"`, "1e39", "out of range"},
		{`"string"`, "1", "want string"}, {`"string"`, `"a" "b"`, "not JSON"}, {`"string"`, "\"caf\xe9\"", "not UTF-8"}, {`"bytes"`, `"?"`, "base64"},
		{decimal(9, 2), "12.345", "scale of 2"}, {decimal(4, 2), "100", "precision of 4"}, {decimal(4, 2), `"1,5"`, "want decimal"},
		{logical("long", "timestamp-millis"), `"2026-03-01T12:30:45.1234Z"`, "finer than 1ms"},
		{logical("long", "timestamp-millis"), `"2026-03-01 12:30"`, "write it like"},
		{node, `{}`, "field next: it has no default"}, {node, `{"next":null,"nxet":1}`, `no field "nxet"`},
		{node, strings.Repeat(`{"next":`, 2000) + "null" + strings.Repeat("}", 2000), "too deeply"},
	} {
		if _, err := avrowire.FromJSON(parse(t, c[0]), []byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.40s as %s: %.200v", c[1], c[0], err)
		}
	}
}

func TestSchemaThatDoublesAtEachLevelIsRefusedQuickly(t *testing.T) {
	schema := `{"type":"record","name":"R0","fields":[]}`
	for i := 1; i < 60; i++ {
		schema = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, i, schema, i-1)
	}
	if avrowire.Check(parse(t, schema), nil) == nil {
		t.Error("2^59 empty records passed")
	}
}
