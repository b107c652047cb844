package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortedFieldsReadAsAMapWhileTheyGrowAndShrink(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var s sorted[int]
	want := map[string]int{}
	for step := 1; step < 30_000; step++ {
		// The phases add in order, add at random, and delete in either way.
		phase, field := step/1500%4, fmt.Sprintf("%04d", random.IntN(600))
		if phase%3 == 0 {
			field = fmt.Sprintf("%04d", step%1500)
		}
		if phase < 2 {
			want[field] = step
			s.set(field, step)
		} else {
			delete(want, field)
			s.delete(field)
		}
		if step%2500 == 0 {
			maps.DeleteFunc(want, func(_ string, n int) bool { return n%3 == 0 })
			s.keep(func(n int) bool { return n%3 != 0 })
		}
		if s.len() != len(want) || s.get(field) != want[field] {
			t.Fatalf("step %d: %d fields with %d at %s, want %d with %d", step, s.len(), s.get(field), field, len(want), want[field])
		} else if step%100 != 0 {
			continue
		}
		var got []string
		s.ascend(field, func(field string, _ int) bool { got = append(got, field); return true })
		if later := slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(f string) bool { return f < field }); !slices.Equal(got, later) {
			t.Fatalf("step %d: from %s it has %q, want %q", step, field, got, later)
		}
	}
}
