package features_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

// plainWindows is what one key's windows must give, worked out in seconds.
func plainWindows(seconds []int, size, advance, grace int) (closed []string, late int) {
	open, now := map[int]string{}, -1<<30
	for _, at := range seconds {
		now = max(now, at)
		for _, start := range slices.Sorted(maps.Keys(open)) {
			if start+size+grace <= now {
				closed = append(closed, fmt.Sprintf("a %d-%d:%s", start, start+size, open[start]))
				delete(open, start)
			}
		}
		missed := 0
		for start := at - size + 1; start <= at; start++ {
			if second(start).Unix()%int64(advance) != 0 {
				continue
			} else if start+size+grace <= now {
				missed = 1
			} else {
				open[start] += fmt.Sprint(" ", at)
			}
		}
		late += missed
	}
	return closed, late
}

func TestWindowsAgreeWithAPlainComputationOnDisorderedStreams(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		size, grace := 1+random.IntN(12), random.IntN(8)
		advance := 1 + random.IntN(size)
		var seconds []int
		// Some streams cross 1970.
		for at := int(seed%2) * (secondOf(time.Unix(0, 0)) - 60); len(seconds) < 60; at += random.IntN(4) * random.IntN(4) {
			seconds = append(seconds, at-random.IntN(10))
		}
		s, late := &timed{service: &service{t: t}}, 0
		s.App = listenertest.New(t, listener.For(s.with, listener.Group("service"), listener.Topics("in"), closing,
			windows(state.Windowing{
				Size: time.Duration(size) * time.Second, Advance: time.Duration(advance) * time.Second,
				Grace: time.Duration(grace) * time.Second, Retention: time.Duration(grace*random.IntN(3)) * time.Second,
			}),
			listener.OnEvery(func(s *timed, ctx context.Context, e event) error {
				if s.Add(ctx, e) != nil {
					late++
				}
				return nil
			})))
		s.at("a", seconds...)
		closed, wantLate := plainWindows(seconds, size, advance, grace)
		s.want(closed...)
		equal(t, wantLate, late)
	}
}

func TestMapIsTheSameWhereverItIsKept(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(state.KeepMap[int, string]("m"), listener.OnEvery(func(s *timed, ctx context.Context, e event) (err error) {
			switch e.Text {
			case "fill", "fail":
				for i := range e.Second {
					err = errors.Join(err, s.entries.Put(ctx, i-1, e.Text))
				}
				if e.Text == "fail" {
					return listener.Permanent(errDown)
				}
			case "first":
				// Deleted entries that the loop has not reached are not yielded.
				turns := 0
				for k := range s.entries.All(ctx) {
					for i := -1; i < 300; i++ {
						if i != k {
							err = errors.Join(err, s.entries.Delete(ctx, i))
						}
					}
					turns++
				}
				return errors.Join(err, s.note(ctx, "turns ", turns))
			}
			value, _ := s.entries.Get(ctx, -1)
			return errors.Join(err, s.note(ctx, s.entries.Len(ctx), len(maps.Collect(s.entries.All(ctx))), " ", value))
		}))
		s.tell("a", 300, "fill")
		s.tell("a/", 2, "fill")
		s.tell("a", 400, "fail", "look", "first")
		s.tell("", 0, "look")
		s.want("300 300 fill", "2 2 fill", "300 300 fill", "turns 1", "0 0 ")
		equal(t, 1, len(listenertest.Map[int, string](s.App, "m", "a")))
	})
}
