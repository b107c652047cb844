package letters

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Request says what to do with the selected letters that are still pending.
type Request struct {
	Selection
	// Dismiss marks them as dealt with, and writes them nowhere. Otherwise they are replayed.
	Dismiss bool
	// Dismissed lets a replay take letters that have been dismissed.
	Dismissed bool
	// Limit, unless 0, takes only so many of the oldest.
	Limit int
	// Count, unless 0, is the number that an operator has confirmed. Any other changes nothing.
	Count  int
	DryRun bool
}

// Outcome counts the selected letters.
type Outcome struct {
	// Topic is where replays go.
	Topic, Group string
	// Done were replayed or dismissed, or in a dry run would be.
	Done int
	// The rest were left out: beyond the limit, dealt with before, or not saying whose they are.
	Left, AlreadyReplayed, AlreadyDismissed, WithoutGroup int

	sources []string
}

// CountError says that the selection does not have the confirmed number of letters.
type CountError struct{ Confirmed, Found int }

func (e CountError) Error() string {
	return fmt.Sprintf("nothing was changed: the count to confirm is %d, not %d", e.Found, e.Confirmed)
}

// pending reports whether the letter is to be dealt with, and otherwise counts why not.
func (o *Outcome) pending(l Letter, r Request) bool {
	switch {
	case !l.Replayed.IsZero():
		o.AlreadyReplayed++
	case !l.Dismissed.IsZero() && (r.Dismiss || !r.Dismissed):
		o.AlreadyDismissed++
	case l.Group == "" && r.Group == "" && !r.Dismiss:
		o.WithoutGroup++
	default:
		return true
	}
	return false
}

// plan counts without writing, and refuses a selection that spans groups. It narrows a
// request that has a limit to the ids of its letters.
func (t *Topic) plan(ctx context.Context, r *Request) (Outcome, error) {
	o := Outcome{Topic: t.Source, Group: r.Group}
	// A real run does not wait for a killed one's transaction, which it is about to abort.
	extent := t.cluster.StableSpans
	if r.DryRun {
		extent = t.cluster.Spans
	}
	settled, err := t.readNotes(ctx, extent)
	if err != nil {
		return o, err
	}
	groups, first := map[string]bool{}, oldest{}
	err = t.each(ctx, r.Selection, settled, func(l Letter) error {
		if o.pending(l, *r) {
			o.Done++
			o.Group = cmp.Or(l.Group, r.Group)
			groups[o.Group] = true
			if source := t.sourceOf(l); !slices.Contains(o.sources, source) {
				o.sources = append(o.sources, source)
			}
			first.add(l, r.Limit)
		}
		return nil
	})
	o.Topic = cmp.Or(t.Source, strings.Join(o.sources, ", "), "their topics")
	if r.Limit > 0 && o.Done > r.Limit {
		r.IDs, o.Done, o.Left = first.take(r.Limit), r.Limit, o.Done-r.Limit
	}
	switch {
	case err != nil:
	case len(groups) > 1:
		err = fmt.Errorf("this is done for one group at a time: choose one of %q with --group", slices.Sorted(maps.Keys(groups)))
	case r.Count > 0 && r.Count != o.Done:
		err = CountError{r.Count, o.Done}
	}
	return o, err
}

// oldest has the first letters of each partition.
type oldest map[int32][]dated

type dated struct {
	ID
	at time.Time
}

func (o oldest) add(l Letter, limit int) {
	queue, at := o[l.ID.Partition], l.Time()
	if len(queue) >= limit {
		return
	}
	// Whatever the timestamps say, a letter is no older than the one before it, which may have its key.
	if len(queue) > 0 && at.Before(queue[len(queue)-1].at) {
		at = queue[len(queue)-1].at
	}
	o[l.ID.Partition] = append(queue, dated{l.ID, at})
}

func (o oldest) take(limit int) (ids []ID) {
	all := slices.Concat(slices.Collect(maps.Values(o))...)
	slices.SortFunc(all, func(a, b dated) int {
		return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	for _, l := range all[:limit] {
		ids = append(ids, l.ID)
	}
	return ids
}
