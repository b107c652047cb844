package registry_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/registry"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/record"
)

const (
	id258 = "\x00\x00\x00\x01\x02"
	guid  = "\x010123456789abcdef"
)

func withHeader(key bool, name, value string) codec.Place {
	return codec.Place{Key: key, Headers: []record.Header{{Name: name, Value: []byte(value)}}}
}

func TestUnframe(t *testing.T) {
	for name, c := range map[string]struct {
		at      codec.Place
		data    string
		indexed bool
		// ref is empty for an error.
		ref string
	}{
		"id":                   {data: id258 + "data", ref: "258"},
		"GUID":                 {data: guid + "data", ref: registrytest.GUID},
		"id in a header":       {at: withHeader(false, "__value_schema_id", id258), data: "data", ref: "258"},
		"GUID in a header":     {at: withHeader(true, "__key_schema_id", guid), data: "data", ref: registrytest.GUID},
		"the other's header":   {at: withHeader(true, "__value_schema_id", guid), data: id258 + "data", ref: "258"},
		"indexes in a header":  {at: withHeader(false, "__value_schema_id", id258+"\x02\x04"), data: "data", indexed: true, ref: "258"},
		"first message":        {data: id258 + "\x00data", indexed: true, ref: "258"},
		"nested message":       {data: id258 + "\x04\x02\x80\x01data", indexed: true, ref: "258"},
		"empty":                {},
		"JSON":                 {data: `{"id":"o1","total":30}`},
		"short id":             {data: id258[:4]},
		"negative id":          {data: "\x00\xff\xff\xff\xffdata"},
		"short GUID":           {data: guid[:16]},
		"bad header":           {at: withHeader(false, "__value_schema_id", "258"), data: id258 + "data"},
		"no indexes":           {data: id258, indexed: true},
		"negative index count": {data: id258 + "\x01data", indexed: true},
		"huge index count":     {data: id258 + "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00", indexed: true},
	} {
		f, err := registry.Unframe(c.at, []byte(c.data), c.indexed)
		if (err != nil) != (c.ref == "") || err == nil && (f.String() != c.ref || string(f.Payload) != "data") {
			t.Errorf("%s: got %v, %q, %v", name, f.Ref, f.Payload, err)
		}
	}
}

func FuzzUnframe(f *testing.F) {
	f.Add([]byte(id258+"\x04\x02\x00data"), "", true)
	f.Add([]byte(guid), "", false)
	f.Add([]byte("data"), id258, true)
	f.Fuzz(func(t *testing.T, data []byte, header string, indexed bool) {
		var at codec.Place
		if header != "" {
			at = withHeader(false, "__value_schema_id", header)
		}
		framed, err := registry.Unframe(at, data, indexed)
		if err != nil {
			return
		}
		ref, payload := framed.Ref, framed.Payload
		if again, _ := registry.Unframe(codec.Place{}, registry.AppendIndexes(registry.Frame(1), framed.Indexes), indexed); !slices.Equal(again.Indexes, framed.Indexes) {
			t.Errorf("the indexes %v came back as %v", framed.Indexes, again.Indexes)
		}
		if ref.ID < 0 || !bytes.HasSuffix(data, payload) {
			t.Errorf("got %v and %x", ref, payload)
		}
		if header == "" && ref.GUID == "" && !indexed && !bytes.Equal(append(registry.Frame(ref.ID), payload...), data) {
			t.Errorf("%v and %x do not add up to the data", ref, payload)
		}
	})
}
