package codec_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/codec"
)

type Inner struct {
	Small int8
	Ratio *float32 `json:"ratio,omitempty"`
}

// everything has a field of each kind that encoding/json treats in its own way.
type everything struct {
	Inner
	Text   string          `json:"s"`
	Whole  int64           `json:"i"`
	Count  uint16          `json:"u,omitempty"`
	Real   float64         `json:"f"`
	List   []string        `json:"l"`
	Map    map[string]int  `json:"m"`
	Next   *Inner          `json:"p"`
	Any    any             `json:"x"`
	Bytes  []byte          `json:"b"`
	Time   time.Time       `json:"t,omitzero"`
	Quoted int             `json:"q,string"`
	Pair   [2]bool         `json:"a"`
	ByInt  map[int]string  `json:"k"`
	Raw    json.RawMessage `json:"r,omitempty"`
	Number json.Number     `json:"n"`
}

func FuzzJSONIsStandard(f *testing.F) {
	for _, seed := range []string{
		`{"Small":1,"RATIO":2.5,"s":"x\u00e9\ud83d\ude00\n<","i":-12,"u":7,"f":1e3,"l":["a"],"m":{"b":1,"a":2},"p":{"small":2},"x":[1,{"a":null}],` +
			`"b":"YQ==","t":"2020-01-01T00:00:00Z","q":"12","a":[true],"k":{"1":"a"},"r":{"a": 1},"n":1.5,"other":{"z":[1,2,"\\"]}}`,
		`{"x":[9007199254740993,0.5,{"a":0.10000000000000000001}]}`, `{"s":"\ud800"}`, "{\"s\":\"\xff\"}", `{"i":9223372036854775808}`, `{"i":1.0}`, `{"i":01}`, `{"Small":128}`, `{"u":-0}`, `{"ſ":"a"}`,
		`{"S":"a","s":null}`, `{"o":tru}`, `{"o":"\x"}`, `{"o":[1,]}`, `{"f":1e999}`, `{"f":1e-7}`, `{"f":1.}`, `{"ratio":1e39}`, "{\"s\":\"a\nb\"}", `{} x`, "{}\x00",
		`{"l":["a","b"],"l":[null]}`, `{"a":[true,false,true]}`, `{"\u0073":"a"}`, `{"q":" 1"}`, `{"b":[1,2]}`, `{"n":"1"}`, `{"n":"x"}`, `{"k":{"+1":"a"}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, got everything
		wantErr, err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &want), codec.Decode(data, &got)
		if string(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))) == "null" || wantErr != nil && err != nil {
			return
		}
		if wantErr == nil && reflect.ValueOf(want).IsZero() && err != nil && strings.Contains(err.Error(), "no member") {
			return
		}
		if wantErr == nil && err == nil && !reflect.DeepEqual(got.Any, want.Any) {
			// It may differ only in numbers that a float64 would round.
			exact, _ := json.Marshal(got.Any)
			got.Any = nil
			err = json.Unmarshal(exact, &got.Any)
		}
		if wantErr != nil || err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %+v, %v; want %+v, %v", data, got, err, want, wantErr)
		}
		wantBytes, wantErr := json.Marshal(want)
		if gotBytes, err := codec.Encode(want); !bytes.Equal(gotBytes, wantBytes) || (err == nil) != (wantErr == nil) {
			t.Fatalf("wrote %s, %v; want %s, %v", gotBytes, err, wantBytes, wantErr)
		}
	})
}

func TestNestingIsBounded(t *testing.T) {
	var v everything
	deep := append([]byte(`{"other":`), bytes.Repeat([]byte("["), 1<<20)...)
	for _, data := range [][]byte{deep, append([]byte(`{"x":`), deep[9:]...)} {
		if err := codec.Decode(data, &v); err == nil {
			t.Error("a megabyte of brackets was decoded")
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	data := []byte(`{"s":"Please leave the parcel with the neighbour at number twelve if nobody answers","i":123456789,"u":17,"f":1234.56,"l":["express","gift"]}`)
	for name, decode := range map[string]func([]byte, any) error{"codec": codec.Decode, "standard": json.Unmarshal} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := decode(data, new(everything)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestByteOrderMarkIsNoPartOfJSON(t *testing.T) {
	for _, format := range []codec.Format{codec.Default, codec.JSON} {
		var v everything
		if err := format.Decode(codec.Place{}, []byte("\ufeff"+`{"s":"a"}`), &v); err != nil || v.Text != "a" {
			t.Errorf("%T read %q, %v", format, v.Text, err)
		}
		if format.Decode(codec.Place{}, []byte("\ufeffnull"), &v) == nil {
			t.Errorf("%T read null", format)
		}
	}
}
