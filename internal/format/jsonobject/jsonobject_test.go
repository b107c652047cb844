package jsonobject_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/headwater/headwater/internal/format/jsonobject"
)

func TestFieldIsFoundByItsPath(t *testing.T) {
	for data, want := range map[string]string{
		`{"meta":{"type":"a"}}`:                                "a",
		"\ufeff { \"meta\" :\r\n{\t\"type\" : \"a\" } } ":      "a",
		`{"type":"b","x":{"meta":{"type":"b"}},"meta.type":7}`: "7",
		`{"met\u0061":{"type":"\u00e9\""}}`:                    `é"`,
		`{"meta":{"type":"a","type":"b"}}`:                     "b",
		`{"x":"\"meta\":{\"type\":\"a\"}","metatype":"a"}`:     "",
		`{"meta":[{"type":"a"}]}`:                              "",
		`{"meta":{"type":null}}`:                               "",
	} {
		if got, err := jsonobject.Field([]byte(data), "meta.type"); err != nil || string(jsonobject.Text(got)) != want {
			t.Errorf("%s: got %s, %v", data, got, err)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	if _, err := jsonobject.Field([]byte(`{"a":`+strings.Repeat("[", 1<<19)+strings.Repeat("]", 1<<19)+"}"), "a"); err == nil {
		t.Error("a megabyte of brackets passed")
	}
}

func FuzzMembersAreThoseOfEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,{"b":"}"}],"\u0061":"\n", "c" : -1e3}`, `{"a":1,}`, `{"a":1} x`, `{"a":`, `{1:1}`, `[]`, `{}`, `{"\ud800":1}`, ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want map[string]json.RawMessage
		valid := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &want) == nil && want != nil
		got, before := map[string][]byte{}, bytes.Clone(data)
		err := jsonobject.Members(data, func(name, value []byte) { got[string(name)] = value })
		if valid != (err == nil) || !bytes.Equal(data, before) {
			t.Fatalf("%q: %v", before, err)
		}
		for name, value := range want {
			if valid && utf8.Valid(data) && (!bytes.Equal(got[name], value) || len(got) != len(want)) {
				t.Errorf("%q: %q is %s", data, name, got[name])
			}
		}
	})
}
