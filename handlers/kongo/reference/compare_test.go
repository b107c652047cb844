package reference

import (
	"strings"
	"testing"
)

func TestCompareNamesEachKindOfDifference(t *testing.T) {
	a1 := Violation{Location: "a", Event: "1", Goods: []string{"x"}}
	a2 := Violation{Location: "a", Event: "2", Goods: []string{"x"}}
	b1 := Violation{Location: "b", Event: "3", Goods: []string{"x"}}
	wrongGoods := Violation{Location: "b", Event: "3", Goods: []string{"y"}}
	for _, tc := range []struct {
		name     string
		reported []Violation
		want     string
		exact    bool
	}{
		{"locations interleave freely", []Violation{b1, a1, a2}, "missing 0, duplicated 0, unexpected 0, out of order 0", true},
		{"one is lost", []Violation{a2, b1}, "missing 1, duplicated 0, unexpected 0, out of order 0", false},
		{"one is repeated", []Violation{a1, a2, a1, b1}, "missing 0, duplicated 1, unexpected 0, out of order 0", false},
		{"one is wrong", []Violation{a1, a2, wrongGoods}, "missing 1, duplicated 0, unexpected 1, out of order 0", false},
		{"two are swapped", []Violation{a2, a1, b1}, "missing 0, duplicated 0, unexpected 0, out of order 1", false},
	} {
		d := Compare([]Violation{a1, a2, b1}, tc.reported)
		if !strings.HasPrefix(d.String(), tc.want) || d.Exact() != tc.exact {
			t.Errorf("%s: exact is %t, with %s", tc.name, d.Exact(), d)
		}
	}
}
