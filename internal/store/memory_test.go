package store

import (
	"strconv"
	"testing"

	"github.com/headwater/headwater/internal/record"
)

func TestAValueThatIsKeptOnlyDecodedIsPagedAndTakenBackLikeAnother(t *testing.T) {
	codecs := InMemory{"n": {Encode: func(decoded any) ([]byte, error) { return []byte(strconv.Itoa(*decoded.(*int))), nil }}}
	for name, provider := range map[string]Provider{"plain": codecs, "packing": Packing{codecs, 1}} {
		t.Run(name, func(t *testing.T) {
			s, _, _ := provider.Open(t.Context(), 0, Changelog{}, nil)
			k := Key{Store: "n", Record: "k"}
			change := func(n int) Value {
				return Value{Data: []byte(strconv.Itoa(n)), Decoded: &n, Change: new(record.Out)}
			}
			want := func(data string) {
				t.Helper()
				// Another key's turn, for which this one may be packed.
				_, _ = s.Get(Key{Store: "n", Record: "other"})
				page, err := s.Page(k, make([]Entry, 0, 2))
				n, _ := s.Len(k)
				if v, _ := s.Get(k); err != nil || n != len(page) || v.Exists() != (data != "") || v.Exists() && string(page[0].Data) != data {
					t.Fatalf("got %v, a page of %v and a length of %d (%v), want %q", v, page, n, err, data)
				}
			}
			missing := s.Put(k, change(1))
			if v, _ := s.Get(k); name == "plain" && v.Data != nil {
				t.Error("it is kept in both forms")
			}
			want("1")
			one := s.Put(k, change(2))
			want("2")
			two := s.Put(k, Value{Change: new(record.Out)})
			want("")
			for _, undo := range []struct {
				old  Value
				data string
			}{{two, "2"}, {one, "1"}, {missing, ""}} {
				s.Put(k, undo.old)
				want(undo.data)
			}
			// What was restored keeps its spelling when it is read.
			s.Put(k, Value{Data: []byte("03"), Decoded: new(3)})
			want("03")
		})
	}
}
