package javatime_test

import (
	"encoding"
	"fmt"
	"strings"
	"testing"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/javatime"
)

// rewrite reads JSON as a field of type T, and writes it again.
func rewrite[T any](data string) (string, error) {
	var fields [1]T
	if err := codec.Decode([]byte("["+data+"]"), &fields); err != nil {
		return "", err
	}
	out, err := codec.Encode(fields[0])
	return string(out), err
}

// The forms map JSON to the text written for it, or to "" if it is refused.
var (
	instants = map[string]string{
		`"2026-03-01T12:30:45.123456789Z"`:           "2026-03-01T12:30:45.123456789Z",
		`"2026-03-01T13:30+01:00"`:                   "2026-03-01T13:30:00+01:00",
		`"2026-03-01T13:30:45+01:00[Europe/Berlin]"`: "2026-03-01T13:30:45+01:00",
		`"2026-03-01T12:30:45.123+0000"`:             "2026-03-01T12:30:45.123Z",
		`1772368245.123456789`:                       "2026-03-01T12:30:45.123456789Z",
		`1.772368245123E9`:                           "2026-03-01T12:30:45.123Z",
		`1772368245123`:                              "2026-03-01T12:30:45.123Z",
		`-1.5`:                                       "1969-12-31T23:59:58.5Z",
		`0E-9`:                                       "1970-01-01T00:00:00Z",
		`null`:                                       "0001-01-01T00:00:00Z",
		`1777887000000000`:                           "", `1777887000000000000`: "", `-1777887000000000`: "", `999888700000.5`: "",
		`1772368245`: "", `1e999999999`: "", `"2026-03-01T12:30:45"`: "", `true`: "",
	}
	dateTimes = map[string]string{
		`"2026-03-01T12:30"`:            "2026-03-01T12:30:00",
		`"2026-03-01T12:30:45.5"`:       "2026-03-01T12:30:45.5",
		`[2026,3,1,12,30]`:              "2026-03-01T12:30:00",
		`[2026,3,1,12,30,45,123000000]`: "2026-03-01T12:30:45.123",
		`[2026,3,1,12,30,45,123]`:       "2026-03-01T12:30:45.123",
		`[2026,2,30,0,0]`:               "", `[2026,3,1]`: "", `[2026,3,1,0,0,0,-1]`: "", `"2026-03-01T12:30:45Z"`: "",
	}
	dates     = map[string]string{`"2026-03-01"`: "2026-03-01", `[2026,3,1]`: "2026-03-01", `[2026,13,1]`: "", `20513`: ""}
	durations = map[string]string{
		`"PT1H30M0.5S"`: "PT5400.5S", `"PT-1M-0.5S"`: "PT-60.5S", `"PT0S"`: "PT0S", `10.000000000`: "PT10S", `1E-9`: "PT0.000000001S", `0`: "PT0S", `null`: "PT0S",
		`90500`: "", `"PT"`: "", `"PT9999999H"`: "", `"PT1.2.3S"`: "", `"90s"`: "",
	}
)

func checkForms[T encoding.TextMarshaler](t *testing.T, forms map[string]string) {
	for data, want := range forms {
		got, err := rewrite[T](data)
		if (err != nil) != (want == "") || err == nil && got != `"`+want+`"` {
			t.Errorf("%s as %T: got %s, %v", data, *new(T), got, err)
		}
		if want == "" {
			continue
		}
		var value T
		err = codec.Text.Decode(codec.Place{}, []byte(want), &value)
		if text, _ := value.MarshalText(); err != nil || string(text) != want {
			t.Errorf("the text %s as %T: got %s, %v", want, value, text, err)
		}
	}
}

func TestForms(t *testing.T) {
	checkForms[javatime.Instant](t, instants)
	checkForms[javatime.LocalDateTime](t, dateTimes)
	checkForms[javatime.LocalDate](t, dates)
	checkForms[javatime.Duration](t, durations)
}

func FuzzWhatIsReadIsWrittenBack(f *testing.F) {
	for _, forms := range []map[string]string{instants, dateTimes, dates, durations} {
		for data := range forms {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data string) {
		for _, rewrite := range []func(string) (string, error){
			rewrite[javatime.Instant], rewrite[javatime.LocalDateTime], rewrite[javatime.LocalDate], rewrite[javatime.Duration],
		} {
			if first, err := rewrite(data); err == nil {
				if second, err := rewrite(first); err != nil || second != first {
					t.Errorf("%s became %s, and then %s, %v", data, first, second, err)
				}
			}
		}
	})
}

func Example() {
	var order struct {
		Placed javatime.Instant   `json:"placed"`
		Due    javatime.LocalDate `json:"due"`
		Within javatime.Duration  `json:"within"`
	}
	err := codec.Decode([]byte(`{"placed":1772368245.123000000,"due":[2026,3,31],"within":"PT1H30M"}`), &order)
	fmt.Println(order.Due.Weekday(), order.Within, err)
	text, _ := codec.Encode(order)
	fmt.Printf("%s\n", text)
	// Output:
	// Tuesday 1h30m0s <nil>
	// {"placed":"2026-03-01T12:30:45.123Z","due":"2026-03-31","within":"PT5400S"}
}

func TestAnInstantInASmallerUnitIsRefusedWithThatUnit(t *testing.T) {
	for number, unit := range map[string]string{"1777887000000000": "microseconds", "1777887000000000000": "nanoseconds"} {
		var at javatime.Instant
		if err := codec.Decode([]byte(number), &at); err == nil || !strings.Contains(err.Error(), "probably counts "+unit) {
			t.Errorf("%s gave %v, %v", number, at, err)
		}
	}
}
