package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/state/changelog"
)

type number int

func (n number) Encode() ([]byte, error) { return []byte(strconv.Itoa(int(n))), nil }

// world plays calls, failures and commits on cells, beside plain maps of what each should have.
type world struct {
	t       *testing.T
	random  *rand.Rand
	cells   *Cells
	journal Journal
	fields  int
	// now is what handlers see, and changelog what the commits have written. segments has now as each has ended.
	now, changelog map[Key]string
	segments       []closedSegment
}

type closedSegment struct {
	number uint64
	state  map[Key]string
}

func TestCellsReadAsSortedMapsAndEachCommitWritesExactlyTheStateAtItsCut(t *testing.T) {
	for seed := range uint64(36) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			codecs := InMemory{"a": {}, "b": {}}
			provider := []Provider{codecs, Packing{codecs, 1}}[seed%2]
			cold, _, _ := provider.Open(t.Context(), 0, Changelog{}, nil)
			limits := []Limits{{Bytes: 1 << 20}, {Bytes: 1, KeepsDecoded: seed%2 == 0}, {Bytes: 4000, CellBytes: 1000}}[seed%3]
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), cells: NewCells(cold, limits), fields: []int{3, 20, 400}[seed/6%3], now: map[Key]string{}, changelog: map[Key]string{}}
			for i := range 400 {
				w.call(i)
			}
			w.close()
			for len(w.segments) > 0 {
				w.commit()
			}
			if w.journal.Count != 0 || w.journal.Bytes != 0 {
				t.Errorf("%d changes of %d bytes are left", w.journal.Count, w.journal.Bytes)
			}
		})
	}
}

func (w *world) field() string {
	if n := w.random.IntN(w.fields); n > 0 {
		return strconv.Itoa(n)
	}
	return ""
}

func (w *world) call(i int) {
	key, before := strconv.Itoa(w.random.IntN(3)), maps.Clone(w.now)
	cell := w.cells.Open([]byte(key))
	for range w.random.IntN(w.fields/4 + 6) {
		k := Key{Store: []string{"a", "b"}[w.random.IntN(2)], Record: key, Field: w.field()}
		switch n := w.random.IntN(20); {
		case n < 4:
			_ = cell.Put(k.Store, k.Field, Value{Decoded: number(i)}, 10)
			w.now[k] = strconv.Itoa(i)
		case n < 9:
			w.now[k] = strconv.Itoa(i)
			_ = cell.Put(k.Store, k.Field, Value{Data: []byte(w.now[k])}, len(w.now[k]))
		case n < 13:
			_ = cell.Put(k.Store, k.Field, Value{}, 0)
			delete(w.now, k)
		case n < 18:
			v, _ := cell.Get(k.Store, k.Field)
			if data, _ := v.Encoded(); string(data) != w.now[k] {
				w.t.Fatalf("%v is %q, want %q", k, data, w.now[k])
			}
		case n == 18 && w.random.IntN(1+w.fields/20) == 0:
			w.compare(cell, k)
		case n == 19:
			w.commit()
		}
	}
	if w.random.IntN(4) == 0 {
		cell.Undo(0)
		w.now = before
	}
	if w.journal.Add(cell); w.random.IntN(4) == 0 {
		w.close()
	}
}

func (w *world) compare(cell *Cell, from Key) {
	var got, want []string
	all := 0
	for k, value := range w.now {
		if k.Store == from.Store && k.Record == from.Record {
			if all++; k.Field >= from.Field {
				want = append(want, k.Field+"\x00"+value)
			}
		}
	}
	for next, limit := from.Field, 1+w.random.IntN(150); ; {
		page, _ := cell.Page(from.Store, next, make([]Entry, 0, limit))
		for _, e := range page {
			data, _ := e.Encoded()
			got, next = append(got, e.Field+"\x00"+string(data)), e.Field+"\x00"
		}
		if len(page) < limit {
			break
		}
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		w.t.Fatalf("from %v: got %q, want %q", from, got, want)
	} else if w.random.IntN(3) > 0 {
		return
	} else if n, _ := cell.Len(from.Store); n != all {
		w.t.Fatalf("%v has %d entries, want %d", from, n, all)
	}
}

func (w *world) close() {
	w.segments = append(w.segments, closedSegment{w.journal.Close(), maps.Clone(w.now)})
}

func (w *world) commit() {
	if len(w.segments) == 0 {
		return
	}
	i := w.random.IntN(len(w.segments))
	changes, seen := w.journal.Through(w.segments[i].number), map[Key]bool{}
	outs, _ := changes.Encode(nil, 0)
	for _, out := range outs {
		k, _ := changelog.ParseKey(string(out.Key))
		if seen[k] {
			w.t.Fatalf("%v is written twice in one commit", k)
		}
		if seen[k], w.changelog[k] = true, string(out.Value); out.Value == nil {
			delete(w.changelog, k)
		}
	}
	if !maps.Equal(w.changelog, w.segments[i].state) {
		w.t.Fatalf("the changelog has %v, want %v", w.changelog, w.segments[i].state)
	}
	w.cells.Committed(changes, outs, time.Time{})
	w.journal.Committed(changes)
	w.segments = w.segments[i+1:]
}

func TestCellsThatAreCommittedStayWithinTheirLimit(t *testing.T) {
	cold, _, _ := InMemory{"a": {}}.Open(t.Context(), 0, Changelog{}, nil)
	cells, journal := NewCells(cold, Limits{Bytes: 100 << 10, CellBytes: 10 << 10}), new(Journal)
	for i := range 20_000 {
		for _, key := range []string{"large", strconv.Itoa(i)} {
			cell := cells.Open([]byte(key))
			_ = cell.Put("a", strconv.Itoa(i), Value{Decoded: number(i)}, 10)
			journal.Add(cell)
		}
		if i%50 == 0 {
			changes := journal.Through(journal.Close())
			outs, _ := changes.Encode(nil, 0)
			cells.Committed(changes, outs, time.Time{})
			journal.Committed(changes)
		}
	}
	if keys, large := len(cells.byKey), cells.byKey["large"].slots[0].live.len(); keys > 300 || large > 300 {
		t.Errorf("%d keys have a cell, and the large one has %d entries", keys, large)
	}
}

func TestCellsThatAreOnlyReadStayWithinTheirLimitWithoutACommit(t *testing.T) {
	cold, _, _ := InMemory{"a": {}}.Open(t.Context(), 0, Changelog{}, nil)
	cells := NewCells(cold, Limits{Bytes: 100 << 10})
	for i := range 40_000 {
		cells.Open([]byte(strconv.Itoa(i / 2))).Release()
	}
	if keys := len(cells.byKey); keys > 400 {
		t.Errorf("%d keys have a cell", keys)
	}
}
