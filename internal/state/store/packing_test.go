package store

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/headwater/headwater/internal/record"
)

func TestPackedKeysAreRestoredVisitedAndDeletedLikeOthers(t *testing.T) {
	s, _, _ := Packing{InMemory{"a": {}, "b": {}}, 2}.Open(t.Context(), 0, Changelog{}, nil)
	restore := func(k Key, value []byte) {
		if err := s.Restore([]*record.Record{{Key: k.Bytes(), Value: value}}); err != nil {
			t.Fatal(err)
		}
	}
	// Each key is the start of the next, the first is empty, and the later ones are too large to pack.
	want, got := map[Key]string{}, map[Key]string{}
	for i := range 200 {
		for _, name := range []string{"a", "b"} {
			k := Key{Store: name, Record: strings.Repeat("k", i), Field: fmt.Sprint(i)}
			want[k] = strings.Repeat(name, 10*i) + "."
			restore(k, []byte(want[k]))
		}
	}
	if packed := s.(*packing).packs.keys; packed < 50 || packed > 150 {
		t.Errorf("%d keys are packed", packed)
	}
	for _, name := range []string{"a", "b"} {
		_ = s.Each(name, func(k Key, v Value) error { got[k] += string(v.Data); return nil })
	}
	if !maps.Equal(got, want) {
		t.Errorf("the %d entries that were visited differ from the %d restored", len(got), len(want))
	}
	for k := range want {
		if empty, _ := s.Restored(); empty {
			t.Fatal("it is empty too soon")
		} else if v, _ := s.Get(k); string(v.Data) != want[k] {
			t.Fatalf("%v is %q", k, v.Data)
		}
		restore(k, nil)
	}
	if empty, _ := s.Restored(); !empty {
		t.Error("something is left")
	}
}

func TestAScanFindsTheKeysThatOutgrowTheirPacksMeanwhile(t *testing.T) {
	s, _, _ := Packing{InMemory{"a": {}}, 10}.Open(t.Context(), 0, Changelog{}, nil)
	const keys = 100
	for i := range keys {
		s.Put(Key{Store: "a", Record: fmt.Sprint(i)}, Value{Data: []byte("1")})
	}
	found := map[string]bool{}
	_ = s.(Scanner).Scan("a", new(sync.Mutex), func(k Key, _ Value) error {
		found[k.Record] = true
		s.Put(Key{Store: "b", Record: fmt.Sprint(len(found) % keys)}, Value{Data: make([]byte, maxPacked)})
		return nil
	})
	if len(found) != keys {
		t.Errorf("it found %d of %d keys", len(found), keys)
	}
}
