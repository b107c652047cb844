package state

import (
	"math/big"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type tree struct {
	At       time.Time
	Tags     []string
	Weights  map[string][]int
	Pair     [2]*int
	Children []*tree
}

func sample() tree {
	return tree{At: time.Unix(5, 0), Tags: append(make([]string, 0, 4), "a"), Weights: map[string][]int{"w": {1}}, Pair: [2]*int{new(1)}, Children: []*tree{{Tags: []string{}}, nil}}
}

func cloner[V any]() func(V) (V, bool) {
	return func(v V) (V, bool) {
		ok := unsharerOf[V]()(&v)
		return v, ok
	}
}

func TestACloneSharesNothing(t *testing.T) {
	original := sample()
	clone, ok := cloner[tree]()(original)
	if diff := cmp.Diff(original, clone); diff != "" || !ok {
		t.Fatal(diff)
	}
	clone.Tags[0], clone.Weights["w"][0], clone.Weights["x"], *clone.Pair[0], clone.Children[0].At = "b", 2, nil, 2, time.Now()
	clone.Tags = append(clone.Tags, "c")
	if diff := cmp.Diff(sample(), original); diff != "" || original.Tags[:2][1] != "" {
		t.Errorf("the original has changed: %s", diff)
	}
}

func TestWhatHidesAReferenceIsDecodedInstead(t *testing.T) {
	type skipped struct {
		Self *skipped `json:"-"`
	}
	loop := &skipped{}
	loop.Self = loop
	_, number := cloner[[]*big.Int]()([]*big.Int{big.NewInt(1)})
	_, cycle := cloner[*skipped]()(loop)
	if _, unused := cloner[skipped]()(skipped{}); number || cycle || !unused {
		t.Errorf("cloned: a big number %v, a cycle %v, a field that is nil %v", number, cycle, unused)
	}
}
