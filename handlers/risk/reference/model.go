package reference

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/headwater/headwater/handlers/risk"
)

// Results are what the service writes, in no order but for Top.
type Results struct {
	Decisions []risk.Decision
	Takings   []risk.Takings
	Visits    []risk.Visit
	Top       []risk.Total
}

// Expect takes the payments one by one. It leaves out the minutes and visits that have not ended by then.
func (in *Input) Expect(by time.Time) (r Results) {
	payments := slices.Clone(in.payments)
	slices.SortStableFunc(payments, func(a, b payment) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.partition, b.partition)) })
	counted, limits, times := map[string]time.Time{}, map[string]int64{}, map[string][]time.Time{}
	takings, totals, changes := map[risk.Takings]risk.Takings{}, map[string]int64{}, in.changes
	for _, p := range payments {
		if last, seen := counted[p.ID]; seen && p.at.Sub(last) < 24*time.Hour {
			continue
		}
		for ; len(changes) > 0 && !changes[0].at.After(p.at); changes = changes[1:] {
			limits[changes[0].card] = changes[0].limit
		}
		counted[p.ID], times[p.Card] = p.at, append(times[p.Card], p.at.UTC())
		r.Decisions = append(r.Decisions, decide(p, limits[p.Card], times[p.Card]))
		minute := risk.Takings{Merchant: p.Merchant, Minute: p.at.Truncate(time.Minute).UTC()}
		takings[minute] = risk.Takings{Merchant: p.Merchant, Minute: minute.Minute, Payments: takings[minute].Payments + 1, Amount: takings[minute].Amount + p.Amount}
		totals[p.Merchant] += p.Amount
	}
	r.Takings = slices.DeleteFunc(slices.Collect(maps.Values(takings)), func(t risk.Takings) bool { return t.Minute.Add(time.Minute).After(by) })
	for card, all := range times {
		r.Visits = append(r.Visits, visits(card, all, by)...)
	}
	for merchant, amount := range totals {
		r.Top = append(r.Top, risk.Total{Merchant: merchant, Amount: amount})
	}
	slices.SortFunc(r.Top, func(a, b risk.Total) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Merchant, b.Merchant))
	})
	r.Top = r.Top[:min(10, len(r.Top))]
	return r
}

func decide(p payment, limit int64, times []time.Time) risk.Decision {
	d := risk.Decision{Payment: p.ID, Decision: "approved"}
	for _, at := range slices.Backward(times) {
		if p.at.Sub(at) >= 10*time.Minute {
			break
		}
		d.Recent++
	}
	switch {
	case limit == 0:
		d.Decision = "unknown_card"
	case p.Amount > limit:
		d.Decision = "over_limit"
	case d.Recent > 5:
		d.Decision = "too_often"
	}
	return d
}

func visits(card string, times []time.Time, by time.Time) (all []risk.Visit) {
	const gap = 30 * time.Minute
	for _, at := range times {
		if len(all) == 0 || at.Sub(all[len(all)-1].To) >= gap {
			all = append(all, risk.Visit{Card: card, From: at})
		}
		all[len(all)-1].To = at
		all[len(all)-1].Payments++
	}
	return slices.DeleteFunc(all, func(v risk.Visit) bool { return v.To.Add(gap).After(by) })
}

// Difference is how results that were found differ from the model's.
type Difference[T any] struct {
	// Missing are due and not there. Wrong are there, and not right or there too often.
	Missing, Wrong []T
}

// Compare takes the results that must be there by now, and all that may be.
func Compare[T comparable](must, may, found []T) (d Difference[T]) {
	beyond := func(items, others []T) (rest []T) {
		left := map[T]int{}
		for _, item := range others {
			left[item]++
		}
		for _, item := range items {
			if left[item]--; left[item] < 0 {
				rest = append(rest, item)
			}
		}
		return rest
	}
	return Difference[T]{beyond(must, found), beyond(found, may)}
}
