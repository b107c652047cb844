package shape

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"
)

type (
	line struct {
		ID string `json:"id"`
		N  int    `json:"n"`
	}
	audit struct {
		By    string `json:"by,omitempty"`
		Lines int    `json:"lines"`
	}
	basket struct {
		audit
		At      *time.Time      `json:"at,omitempty"`
		Lines   []line          `json:"lines"`
		ByShop  map[string]line `json:"shops"`
		Earlier *basket         `json:"earlier"`
		Ignored int             `json:"-"`
	}
)

var baskets = Of(reflect.TypeFor[basket]())

func TestFieldsAreComparedAtEveryDepth(t *testing.T) {
	const all = `"by":"","at":"2030-01-01T00:00:00Z",`
	for stored, want := range map[string]string{
		`{` + all + `"lines":[{"ID":"a","n":1}],"shops":null,"earlier":null}`:                        "{[] []}",
		`{` + all + `"lines":[{"id":"a","count":1},{"id":"b","count":2}],"shops":{},"earlier":null}`: "{[lines.count] [lines.n]}",
		`{` + all + `"lines":[],"shops":{"x":{"id":"a","n":1,"note":{}}},"earlier":null,"gone":1}`:   "{[shops.note] []}",
		`{"user":"ada","lines":[],"shops":{},"earlier":null,"Ignored":1}`:                            "{[user Ignored] [by at]}",
		`{` + all + `"lines":[],"shops":{},"earlier":{` + all + `"lines":[],"shops":{},"x":1}}`:      "{[earlier.x] [earlier.earlier]}",
	} {
		if got := fmt.Sprint(baskets.Compare([]byte(stored), []string{"gone"})); got != want {
			t.Errorf("%s: got %s, want %s", stored, got, want)
		}
	}
	for path, want := range map[string]bool{"by": true, "earlier.shops.n": true, "lines.count": false, "at.wall": false, "Ignored": false} {
		if baskets.Has(path) != want {
			t.Errorf("it has %s: %t", path, !want)
		}
	}
}

// rewritten returns what is stored after a release with the type T has changed an entry.
func rewritten[T any](t *testing.T, stored string, change func(*T), removed ...string) string {
	var value T
	if err := json.Unmarshal([]byte(stored), &value); err != nil {
		t.Fatal(err)
	}
	known, _ := json.Marshal(value)
	change(&value)
	next, _ := json.Marshal(value)
	return string(Of(reflect.TypeFor[T]()).Keep(Rewrite{[]byte(stored), known, next}, removed))
}

func TestExtraFieldsStayWithTheirOwners(t *testing.T) {
	got := rewritten(t, `{"by":"ada","big":12345678901234567890,"gone":1,"a\"b":[{}],"shops":{"x":{"id":"x","e":1,"gone":2},"y":{"id":"y","e":2}},"earlier":{"e":3}}`,
		func(b *basket) { b.By, b.Earlier, b.ByShop = "", nil, map[string]line{"w": {}, "x": {"x", 5}} }, "gone")
	if want := `{"lines":null,"shops":{"w":{"id":"","n":0},"x":{"id":"x","n":5,"e":1,"gone":2}},"earlier":null,"big":12345678901234567890,"a\"b":[{}]}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnElementsExtraFieldsFollowItThroughASlice(t *testing.T) {
	const stored = `[{"id":"a","n":1,"of":"a"},{"id":"b","n":1,"of":"b"},{"id":"c","n":1,"of":"c"}]`
	a, b, c, d := line{"a", 1}, line{"b", 1}, line{"c", 1}, line{"d", 1}
	for name, lines := range map[string][]line{
		"appended":                {a, b, c, d},
		"shifted":                 {b, c, d},
		"pushed in front":         {d, a, b},
		"inserted":                {a, d, b, c},
		"reversed":                {c, b, a},
		"changed and appended":    {a, b, {"c", 2}, d},
		"removed beside a change": {{"b", 2}, c},
		"all changed and sorted":  {{"c", 2}, {"a", 3}, {"b", 4}},
		"emptied":                 {},
	} {
		var got []struct{ ID, Of string }
		err := json.Unmarshal([]byte(rewritten(t, stored, func(l *[]line) { *l = lines })), &got)
		if err != nil || len(got) != len(lines) || slices.ContainsFunc(got, func(l struct{ ID, Of string }) bool { return (l.ID != "d" || l.Of != "") && l.ID != l.Of }) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
