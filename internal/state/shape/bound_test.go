package shape

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
)

type reading struct {
	Name   string `json:"n<a>me,string"`
	At     time.Time
	Nested struct {
		Level float64
		Count int64
	}
	On     bool
	Amount json.Number
}

func FuzzAValueThatHasABoundEncodesWithinIt(f *testing.F) {
	f.Add("plain", int64(0), 0, 1.5, int64(math.MinInt64))
	f.Add("<\x00\xff\u2028\"", int64(253402300799), 3600, -math.MaxFloat64, int64(0))
	f.Add("", int64(-62167219201), 0, 0.0, int64(0))
	f.Add("", int64(0), 24*3600, 0.0, int64(0))
	f.Add("", int64(0), 0, math.NaN(), int64(0))
	f.Add("", int64(0), 0, math.Inf(1), int64(0))
	for _, number := range []string{"007", "1e", "-", strings.Repeat("9", 500)} {
		f.Add(number, int64(0), 0, 0.0, int64(1))
	}
	bound := Bound[reading]()
	f.Fuzz(func(t *testing.T, name string, seconds int64, offset int, level float64, count int64) {
		v := reading{Name: name, At: time.Unix(seconds, 123456789).In(time.FixedZone("", offset))}
		v.Nested.Level, v.Nested.Count = level, count
		if count%2 != 0 {
			v.Amount = json.Number(name)
		}
		size, sure := bound(&v)
		if data, err := json.Marshal(&v); sure && (err != nil || len(data) > size) {
			t.Errorf("the bound is %d for %s, %v", size, data, err)
		}
	})
}

func TestOnlyPlainTypesHaveABound(t *testing.T) {
	if Bound[[]int]() != nil || Bound[struct{ P *int }]() != nil || Bound[struct{ time.Time }]() != nil || Bound[int]() == nil {
		t.Error("a type that refers to other memory or encodes itself has one, or a number has none")
	}
}
