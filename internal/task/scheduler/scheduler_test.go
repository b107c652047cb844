package scheduler_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/task/scheduler"
)

func TestLanesTakeTurnsAndAHeldOneWaits(t *testing.T) {
	var s scheduler.Scheduler[string]
	held := s.Hold(3)
	for i, item := range strings.Fields("a1 b1 c1 a2 b2 c2") {
		s.Add(uint64(1+i%3), item)
	}
	run := func() (items []string) {
		for s.Ready() > 0 {
			lane := s.Next()
			items = append(items, lane.Pop())
			s.Release(lane)
		}
		return items
	}
	if got := run(); !slices.Equal(got, []string{"a1", "b1", "a2", "b2"}) || s.Lane(1) != nil {
		t.Fatalf("ran %v", got)
	}
	held.PushFront("c0")
	s.Release(held)
	if got := run(); !slices.Equal(got, []string{"c0", "c1", "c2"}) {
		t.Fatalf("ran %v", got)
	}
}
