package disk

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// model is what a store should hold for one record key, by field.
type model map[string]string

func (m model) put(field string, value []byte) {
	if delete(m, field); value != nil {
		m[field] = string(value)
	}
}

func keyOf(field string) store.Key { return store.Key{Store: "s", Record: "k", Field: field} }

func TestAllStoresReadAsASortedMapAndTheDiskHoldsOnlyWhatWasCommitted(t *testing.T) {
	for seed := range uint64(12) {
		var provider store.Provider
		switch seed % 4 {
		case 0:
			provider = openDisk(t, t.TempDir())
		case 1:
			provider = openCrowded(t, t.TempDir())
		case 2:
			provider = store.InMemory{"s": {}}
		default:
			provider = store.Packing{InMemory: store.InMemory{"s": {}}, Uncompressed: 1}
		}
		s, _, err := provider.Open(t.Context(), 0, log, func(error) {})
		if err != nil {
			t.Fatal(err)
		}
		// Its neighbours on either side must stay out of its pages.
		for _, k := range []store.Key{{Store: "s", Record: "j"}, {Store: "s", Record: "l"}, {Store: "t", Record: "k"}} {
			if err := s.Restore([]*record.Record{{Key: k.Bytes(), Value: []byte("0")}}); err != nil {
				t.Fatal(err)
			}
		}
		play(t, s, rand.New(rand.NewPCG(seed, 0)), 30+int(seed)*20)
		closeAll(t, s, provider)
	}
}

func play(t *testing.T, s store.Store, random *rand.Rand, fields int) {
	field := func() string { return strconv.Itoa(random.IntN(fields)) }
	want, committed := model{}, model{}
	var outbox []*record.Out
	onDisk, _ := s.(*partitionStore)
	commit := func(n int) {
		for _, out := range outbox[:n] {
			k, _ := changelog.ParseKey(string(out.Key))
			committed.put(k.Field, out.Value)
		}
		s.Committed(outbox[:n], time.Now())
		if outbox = outbox[n:]; onDisk != nil {
			wantSame(t, &partitionStore{db: onDisk.db}, committed, "", 128)
		}
	}
	for i := range 100 {
		// One call, with a commit of earlier ones in the middle of it.
		var changes []*record.Out
		// Some calls delete enough to leave gaps.
		count, sweep := random.IntN(7), random.IntN(8) == 0
		if sweep {
			count = 2 * fields
		}
		for range count {
			k, change := keyOf(field()), &record.Out{Change: true}
			if change.Key = k.Bytes(); !sweep && random.IntN(3) > 0 {
				change.Value = []byte(strconv.Itoa(i))
			}
			want.put(k.Field, change.Value)
			s.Put(k, store.Value{Data: change.Value, Change: change})
			changes = append(changes, change)
		}
		commit(random.IntN(len(outbox)/2 + 1))
		wantSame(t, s, want, "", 1+random.IntN(40))
		// Another key's turn, for which this one may be packed.
		if v, _ := s.Get(store.Key{Store: "s", Record: "j"}); string(v.Data) != "0" {
			t.Fatalf("the neighbour is %q", v.Data)
		}
		outbox = append(outbox, changes...)
		wantSame(t, s, want, field(), 1+random.IntN(4))
	}
	if commit(len(outbox)); onDisk != nil && onDisk.pending.Len() > 0 {
		t.Fatalf("%d changes are left in memory", onDisk.pending.Len())
	}
}

func wantSame(t *testing.T, s store.Store, want model, from string, limit int) {
	t.Helper()
	if got, _ := s.Get(keyOf(from)); string(got.Data) != want[from] {
		t.Fatalf("%s is %q, want %q", from, got.Data, want[from])
	}
	if n, _ := s.Len(keyOf("")); n != len(want) {
		t.Fatalf("it has %d entries, want %d", n, len(want))
	}
	var got, all []string
	for next, full := from, true; full; {
		page, _ := s.Page(keyOf(next), make([]store.Entry, 0, limit))
		for _, e := range page {
			got, next = append(got, e.Field+"="+string(e.Data)), e.Field+"\x00"
		}
		full = len(page) == limit
	}
	for _, field := range slices.Sorted(maps.Keys(want)) {
		if field >= from {
			all = append(all, field+"="+want[field])
		}
	}
	if !slices.Equal(got, all) {
		t.Fatalf("from %s: got %s, want %s", from, got, all)
	}
}
