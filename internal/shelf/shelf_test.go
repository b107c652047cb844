package shelf

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// table is a volume in memory.
type table map[string]string

func (t table) Get(key string) ([]byte, error) {
	if value, ok := t[key]; ok {
		return []byte(value), nil
	}
	return nil, nil
}

func (t table) Scan(from, to string, limit int) (entries []Entry, _ error) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		if from <= key && key < to && len(entries) < limit {
			entries = append(entries, Entry{key, []byte(t[key])})
		}
	}
	return entries, nil
}

func (t table) Write(entries []Entry, _ Checkpoint) error {
	for _, e := range entries {
		t.put(e.Key, e.Value)
	}
	return nil
}

func (t table) put(key string, value []byte) {
	if delete(t, key); value != nil {
		t[key] = string(value)
	}
}

func (table) Close() error { return nil }

func TestShelfReadsAsASortedMapAndItsVolumeHoldsOnlyWhatWasCommitted(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		key := func() string { return strconv.Itoa(random.IntN(30)) }
		s, volume, want, committed := new(Shelf), table{}, table{}, table{}
		if seed%4 > 0 {
			s = On(volume)
		}
		var outbox []*record.Out
		commit := func(n int) {
			for _, out := range outbox[:n] {
				committed.put(string(out.Key), out.Value)
			}
			if s.volume != nil {
				if _, _ = s.Flush(outbox[:n], Checkpoint{}); !maps.Equal(volume, committed) {
					t.Fatalf("seed %d: the volume has %v, want %v", seed, volume, committed)
				}
			}
			outbox = outbox[n:]
		}
		for i := range 100 {
			// One call, with a commit of earlier ones in the middle of it.
			before := maps.Clone(want)
			var changes []*record.Out
			var undos []func()
			for range random.IntN(5) {
				change := &record.Out{Change: true, Key: []byte(key())}
				if random.IntN(3) > 0 {
					change.Value = []byte(strconv.Itoa(i))
				}
				want.put(string(change.Key), change.Value)
				changes, undos = append(changes, change), append(undos, s.Put(change))
			}
			commit(random.IntN(len(outbox)/2 + 1))
			if random.IntN(3) == 0 {
				for _, undo := range slices.Backward(undos) {
					undo()
				}
				want, changes = before, nil
			}
			outbox = append(outbox, changes...)
			wantSame(t, s, want, key(), key(), 1+random.IntN(4))
		}
		if commit(len(outbox)); s.volume != nil && s.entries.Len() > 0 || s.volume == nil && s.entries.Len() != len(want) {
			t.Fatalf("seed %d: %d entries are left in memory", seed, s.entries.Len())
		}
	}
}

func wantSame(t *testing.T, s *Shelf, want table, from, to string, limit int) {
	t.Helper()
	if got, _ := s.Get(from); string(got) != want[from] {
		t.Fatalf("%s is %q, want %q", from, got, want[from])
	}
	var got []Entry
	for next := from; next < to; {
		var page []Entry
		page, next, _ = s.Page(next, to, limit)
		got = append(got, page...)
	}
	all, _ := want.Scan(from, to, len(want))
	if !slices.EqualFunc(got, all, func(a, b Entry) bool { return a.Key == b.Key && string(a.Value) == string(b.Value) }) {
		t.Fatalf("from %s to %s: got %s, want %s", from, to, got, all)
	}
}

func TestCheckpointIsOfUseOnlyIfTheTailHasEveryDeletion(t *testing.T) {
	now := time.Now()
	log := Log{Topic: "id", Low: 10, High: 100, DeletionsLast: 24 * time.Hour, Now: now}
	for checkpoint, usable := range map[Checkpoint]bool{
		{"id", 10, now.Add(-11 * time.Hour)}:  true,
		{"id", 99, now.Add(-999 * time.Hour)}: true,
		{"id", 98, now.Add(-13 * time.Hour)}:  false,
		{"id", 98, now.Add(13 * time.Hour)}:   false,
		{"id", 9, now}:                        false,
		{"id", 101, now}:                      false,
		{"other", 100, now}:                   false,
	} {
		if err := checkpoint.Check(log); (err == nil) != usable {
			t.Errorf("%v: %v", checkpoint, err)
		}
	}
}
