package features_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

type scanned struct {
	value   state.Value[int]
	entries state.Map[string, string]
}

// scanning has keys 0 to n-1 in three partitions, each with its number modulo 100 for a value, and a map of two entries with that many bytes.
func scanning(t *testing.T, n, bytes int, options ...listener.Option) (*scanned, *listenertest.App) {
	s := new(scanned)
	a := listenertest.New(t, listener.For(func(v state.Value[int], m state.Map[string, string]) *scanned { *s = scanned{v, m}; return s }, append(options,
		listener.Group("g"), listener.Topics("in"), state.Keep[int]("n"), state.KeepMap[string, string]("m"),
		listener.OnEvery(func(s *scanned, ctx context.Context, n int) error {
			return errors.Join(s.value.Set(ctx, n%100), s.entries.Put(ctx, "", "empty"), s.entries.Put(ctx, "large", strings.Repeat("x", bytes)))
		}))...))
	a.Stop()
	for i := range n {
		a.Send("in", fmt.Sprint(i), i)
	}
	a.Start()
	return s, a
}

func TestScansPageThroughAllPartitionsInTheOrderOfTheKeys(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]listener.Option{"in memory": nil, "packed": {tenSeconds}, "on disk": {disk.State()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const keys = 5000
			s, a := scanning(t, keys, 1, append(options, state.Rank("n", cmp.Compare[int]))...)
			var all []state.Entry[int]
			for next := (&state.Range{}); next != nil; {
				page, err := s.value.Scan(t.Context(), *next)
				equal(t, nil, err)
				all, next = append(all, page.Entries...), page.Next
			}
			equal(t, keys, len(all))
			for i, e := range all {
				if i > 0 && all[i-1].Key >= e.Key || !strings.HasSuffix("0"+e.Key, fmt.Sprintf("%02d", e.Value)) {
					t.Fatalf("%v follows %v", e, all[i-1])
				}
			}
			a.Stop()
			if _, err := s.value.Scan(t.Context(), state.Range{}); !errors.Is(err, state.ErrUnavailable) {
				t.Errorf("a scan of a stopped app: %v", err)
			}
			a.Start()
			maps, mapsErr := s.entries.Scan(t.Context(), state.Range{From: "499", To: "4991", Limit: 2})
			top, topErr := s.value.Top(t.Context(), 3)
			equal(t, nil, errors.Join(mapsErr, topErr))
			whole := map[string]string{"": "empty", "large": "x"}
			equal(t, state.Page[map[string]string]{Entries: []state.Entry[map[string]string]{{Key: "499", Value: whole}, {Key: "4990", Value: whole}}}, maps)
			equal(t, []state.Entry[int]{{Key: "1099", Value: 99}, {Key: "1199", Value: 99}, {Key: "1299", Value: 99}}, top)
		})
	}
}

func TestAPageIsCutShortByItsSizeAndSaysSo(t *testing.T) {
	t.Parallel()
	s, _ := scanning(t, 12, 900<<10)
	first, err := s.entries.Scan(t.Context(), state.Range{})
	if err != nil || len(first.Entries) != 9 || first.Next == nil {
		t.Fatalf("it has %d keys and then %v; error %v", len(first.Entries), first.Next, err)
	} else if rest, err := s.entries.Scan(t.Context(), *first.Next); err != nil || len(rest.Entries) != 3 || rest.Next != nil {
		t.Errorf("the rest has %d keys and then %v; error %v", len(rest.Entries), rest.Next, err)
	}
	_, limitErr := s.value.Scan(t.Context(), state.Range{Limit: 10_001})
	_, rankErr := s.value.Top(t.Context(), 1)
	if text := fmt.Sprint(limitErr, rankErr); !strings.Contains(text, "from 1 to 10000 keys") || !strings.Contains(text, "state.Rank") {
		t.Error(text)
	}
}
