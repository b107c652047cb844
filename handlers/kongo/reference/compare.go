package reference

import (
	"fmt"
	"strings"
)

// Difference is how reported violations depart from the expected ones.
type Difference struct {
	// Missing were expected and not reported.
	Missing []Violation
	// Duplicated were reported more often than expected.
	Duplicated []Violation
	// Unexpected were reported and never expected.
	Unexpected []Violation
	// Misordered were reported after a later one of their location.
	Misordered []Violation
}

// Compare takes both lists in each location's order.
func Compare(expected, reported []Violation) Difference {
	unmatched := map[string][]int{}
	for i, v := range expected {
		id := v.String()
		unmatched[id] = append(unmatched[id], i)
	}

	var d Difference
	matched := make([]bool, len(expected))
	latest := map[string]int{}
	for _, v := range reported {
		id := v.String()
		candidates, known := unmatched[id]
		switch {
		case !known:
			d.Unexpected = append(d.Unexpected, v)
		case len(candidates) == 0:
			d.Duplicated = append(d.Duplicated, v)
		default:
			i := candidates[0]
			matched[i], unmatched[id] = true, candidates[1:]
			if i < latest[v.Location] {
				d.Misordered = append(d.Misordered, v)
			}
			latest[v.Location] = max(latest[v.Location], i)
		}
	}
	for i, v := range expected {
		if !matched[i] {
			d.Missing = append(d.Missing, v)
		}
	}
	return d
}

// Exact reports whether there is no difference.
func (d Difference) Exact() bool {
	return len(d.Missing)+len(d.Duplicated)+len(d.Unexpected)+len(d.Misordered) == 0
}

// String gives the counts, and the first few violations of each kind.
func (d Difference) String() string {
	var counts []string
	var examples strings.Builder
	for _, kind := range []struct {
		name       string
		violations []Violation
	}{{"missing", d.Missing}, {"duplicated", d.Duplicated}, {"unexpected", d.Unexpected}, {"out of order", d.Misordered}} {
		counts = append(counts, fmt.Sprintf("%s %d", kind.name, len(kind.violations)))
		for _, v := range kind.violations[:min(len(kind.violations), 5)] {
			fmt.Fprintf(&examples, "\n%s: %.300s", kind.name, v)
		}
	}
	return strings.Join(counts, ", ") + examples.String()
}
