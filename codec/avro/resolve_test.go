package avro

import (
	"testing"

	"github.com/headwater/headwater/codec"
)

func FuzzResolvedDataFitsTheReadersSchema(f *testing.F) {
	from, _ := parse(`{"type":"record","name":"R","fields":[{"name":"next","type":["null","R","int"]},
		{"name":"old","type":{"type":"array","items":"null"}},{"name":"n","type":"float"},
		{"name":"m","type":{"type":"map","values":{"type":"enum","name":"E","symbols":["A","B"]}}}]}`)
	to, _ := parse(`{"type":"record","name":"R","fields":[{"name":"n","type":["null","double"]},{"name":"added","type":"string","default":"x"},
		{"name":"m","type":{"type":"map","values":{"type":"enum","name":"E","symbols":["B"]}}},{"name":"next","type":["R","null"]}]}`)
	resolve, own := resolver{}.step(from, to), newPlain(to)
	f.Add([]byte("\x02\x00\x00abcd\x00\x04\x00abcd\x02\x02k\x02\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if check(from, data) != nil {
			return
		}
		w := walk(data)
		if out := resolve(&w, nil); w.err == nil {
			if err := own.Decode(codec.Place{}, out, new(any)); err != nil || len(w.rest) > 0 {
				t.Errorf("it became %x, with %x left: %v", out, w.rest, err)
			}
		}
	})
}
