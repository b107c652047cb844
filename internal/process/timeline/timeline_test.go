package timeline

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// inCalls returns what runs a function as a call of one key, whose state lasts.
func inCalls(t *testing.T) func(func(*call.Call) error) {
	topic := new(record.Topic)
	topic.Learn(record.Facts{MaxBytes: 1 << 20})
	cold, _, _ := store.InMemory{}.Open(t.Context(), 0, store.Changelog{}, nil)
	scope, cells, journal := &call.Scope{Listener: new(plan.Listener), Changelog: topic, MaxEffectBytes: 1 << 20}, store.NewCells(cold, store.Limits{}), new(store.Journal)
	return func(do func(*call.Call) error) {
		t.Helper()
		c := new(call.Call)
		if _, failed := scope.Run(context.Background(), c, new(plan.Handler), &record.Record{Key: []byte("k")}, call.Turn{State: cells, Times: &call.Times{First: do}}); failed != nil {
			t.Fatal(failed)
		}
		// With no room for cells, each call reads what the last has stored.
		journal.Add(c.Cell())
		changes := journal.Through(journal.Close())
		outs, _ := changes.Encode(topic, 0)
		cells.Committed(changes, outs, time.Time{})
		journal.Committed(changes)
	}
}

func TestDeadlinesFireInTheOrderOfTheirTimesAndOnlyOnceReached(t *testing.T) {
	for _, wall := range []bool{false, true} {
		random, in, now := rand.New(rand.NewPCG(1, 2)), inCalls(t), time.Unix(1e9, 0).UTC()
		var want []Deadline
		for n := range 2000 {
			a := Deadline{Wall: wall, At: now.Add(time.Duration(1 + random.Int64N(int64(time.Minute)))), Store: "s", ID: []string{"", "\xff"}[n%2] + strconv.Itoa(n)}
			if i := random.IntN(3*len(want) + 1); i < len(want) {
				in(func(c *call.Call) error { return Move(c, want[i], a) })
				want[i] = a
			} else {
				in(func(c *call.Call) error { return Schedule(c, a) })
				want = append(want, a)
			}
			slices.SortFunc(want, func(a, b Deadline) int { return a.At.Compare(b.At) })
			now = now.Add(time.Duration(random.Int64N(int64(3 * time.Second))))
			for more := true; more; {
				in(func(c *call.Call) error {
					var due Due
					cell, _ := c.Lock()
					more, _ = Look(cell, record.TimeOf(now), now, &due)
					if c.Unlock(); more != (len(want) > 0 && !want[0].At.After(now)) || more && due.ID != want[0].ID {
						return errors.New("the wrong deadline is due at step " + strconv.Itoa(n))
					} else if !more {
						return Advance(c, now)
					}
					want = want[1:]
					return Fire(c, due.Deadline)
				})
			}
		}
	}
}

func TestStampsSortAsTheirTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		a := earliest.Add(time.Duration(random.Int64())).In(time.FixedZone("", 3600*random.IntN(12)))
		b := a.Add(time.Duration(random.Int64N(1 << random.IntN(62))))
		if strings.Compare(Stamp(a), Stamp(b)) != a.Compare(b) || !parse((&Deadline{At: a}).field()).At.Equal(a) {
			t.Fatalf("%s and %s", Stamp(a), Stamp(b))
		}
	}
}
