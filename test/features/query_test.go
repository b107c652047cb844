package features_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func TestQueriesReadEachKindOfStateFromOutsideAHandler(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(entries, wallTimers, firing, state.KeepWindows[string]("w", state.Windowing{Size: 10 * time.Second, Retention: time.Hour}),
			listener.OnEvery(func(s *timed, ctx context.Context, e event) error {
				if _, err := s.entries.Query(ctx, "a"); err == nil || errors.Is(err, state.ErrUnavailable) {
					t.Errorf("a query in a handler: %v", err)
				}
				return errors.Join(s.Add(ctx, e), s.entries.Put(ctx, e.Second, e.Text), s.timers.Set(ctx, e.Text, s.Now().Add(time.Hour-time.Duration(e.Second)), ""))
			}))
		s.at("a", 1, 2, 15)
		s.Stop()
		if _, err := s.entries.Query(t.Context(), "a"); !errors.Is(err, state.ErrUnavailable) {
			t.Errorf("a query of a stopped app: %v", err)
		}
		s.Start()
		entries, entriesErr := s.entries.Query(t.Context(), "a")
		windows, windowsErr := s.windows.Query(t.Context(), "a")
		timers, timersErr := s.timers.Query(t.Context(), "a")
		none, noneErr := s.entries.Query(t.Context(), "b")
		equal(t, nil, errors.Join(entriesErr, windowsErr, timersErr, noneErr))
		equal(t, map[int]string{1: " 1", 2: " 2", 15: " 15"}, entries)
		equal(t, []state.Window[string]{{Key: "a", Start: second(0), End: second(10), Closed: true, Value: " 1 2"}, {Key: "a", Start: second(10), End: second(20), Value: " 15"}}, windows)
		equal(t, []string{" 15", " 2", " 1"}, []string{timers[0].ID, timers[1].ID, timers[2].ID})
		equal(t, 0, len(none))
	})
}

func TestAQueryOfTooMuchStateIsRefusedAtOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(entries, listener.OnEvery(func(s *timed, ctx context.Context, n int) (err error) {
			for i := range n {
				err = errors.Join(err, s.entries.Put(ctx, i, strings.Repeat("x", 900<<10)))
			}
			return err
		}))
		s.Send("in", "a", 10)
		if _, err := s.entries.Query(t.Context(), "a"); err == nil || errors.Is(err, state.ErrUnavailable) || !strings.Contains(err.Error(), "at most 8 MiB") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAQueryInAnotherFormThanTheKeysIsRefused(t *testing.T) {
	everywhere(t, func(t *testing.T, start func(...listener.Option) *timed) {
		s := start(entries, listener.OnEvery(func(s *timed, ctx context.Context, n int) error { return s.entries.Put(ctx, n, "") }))
		for i := range 60 {
			s.Send("in", fmt.Sprintf(`{"id":%d}`, i), i)
		}
		for range 2 {
			for _, key := range []string{"7", `{"id": 7}`, `{"ID":7}`} {
				if _, err := s.entries.Query(t.Context(), key); err == nil || errors.Is(err, state.ErrUnavailable) || !strings.Contains(err.Error(), `members ["id"]`) {
					t.Errorf("the key %s: %v", key, err)
				}
			}
			found, foundErr := s.entries.Query(t.Context(), `{"id":7}`)
			none, noneErr := s.entries.Query(t.Context(), `{"id":700}`)
			equal(t, nil, errors.Join(foundErr, noneErr))
			equal(t, []int{1, 0}, []int{len(found), len(none)})
			s.Stop()
			s.Start()
		}
	})
}
