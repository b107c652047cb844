package clock

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/testkit/bubble"
)

func TestAQueueAgreesWithASortedList(t *testing.T) {
	type entry struct {
		key int
		at  time.Time
	}
	random := rand.New(rand.NewPCG(1, 2))
	var q Queue[int]
	var list []entry
	for step := range 50_000 {
		e := entry{key: random.IntN(1 + step/1000%4*40)}
		if n := random.IntN(4); n == 0 && len(list) > 0 {
			e.key = list[0].key
		} else if n > 1 {
			e.at = time.Unix(1e9+random.Int64N(20), 0)
		}
		q.Set(e.key, e.at)
		if list = slices.DeleteFunc(list, func(old entry) bool { return old.key == e.key }); !e.at.IsZero() {
			list = append(list, e)
			slices.SortStableFunc(list, func(a, b entry) int { return a.at.Compare(b.at) })
		}
		want := append(slices.Clip(list), entry{})[0]
		if key, at := q.First(); key != want.key || !at.Equal(want.at) || q.Len() != len(list) || q.Has(e.key) == e.at.IsZero() || !q.At(e.key).Equal(e.at) {
			t.Fatalf("step %d: key %d at %v, of %d; want %v, of %d", step, key, at, q.Len(), want, len(list))
		}
	}
}

func TestAQueueGivesBackItsMemoryAsItEmpties(t *testing.T) {
	const keys = 20_000
	q := Queue[int]{sets: math.MaxUint32 - keys/2}
	for key := range keys {
		q.Set(key, time.Unix(1e9, 0))
	}
	for want := range keys {
		if key, _ := q.First(); key != want {
			t.Fatalf("key %d comes in place %d", key, want)
		}
		q.Set(want, time.Time{})
	}
	if q.Len() > 0 || cap(q.heap) > keys/10 || len(q.table) > keys/10 {
		t.Errorf("%d keys are left, in room for %d and %d slots", q.Len(), cap(q.heap), len(q.table))
	}
}

func TestTriesBeginAtOnceAndDoubleUpToTheMostUntilTheContextEnds(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 14*time.Second)
		defer cancel()
		var got []int
		began := time.Now()
		for range (Backoff{time.Second, 5 * time.Second}).Tries(ctx) {
			got = append(got, int(time.Since(began).Seconds()))
		}
		if !slices.Equal(got, []int{0, 1, 3, 7, 12}) || time.Since(began) != 14*time.Second {
			t.Errorf("tried at %v, and ended after %v", got, time.Since(began))
		}
	})
}
