// Package javatime has JSON fields for Java's java.time values. Jackson writes those
// as ISO 8601 text, or as numbers and arrays, by its version and settings. These
// types read both and write the text, which Jackson always reads. As text they also
// serve for keys and headers.
package javatime

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/clock"
)

// Instant is an Instant, OffsetDateTime, ZonedDateTime or java.util.Date. A number
// with a fraction counts seconds and one without milliseconds, as Jackson writes
// them. A whole number of up to 11 digits could be either, and is refused. So is one beyond
// the year 9999, which counts a smaller unit.
type Instant struct{ time.Time }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Instant) UnmarshalText(data []byte) error {
	// A ZonedDateTime may end in its zone's name.
	text, _, _ := strings.Cut(string(data), "[")
	return parse(&t.Time, text, time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700")
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Instant) UnmarshalJSON(data []byte) error {
	if text, ok := quoted(data); ok {
		return t.UnmarshalText([]byte(text))
	}
	if millis, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		if millis != 0 && -1e11 < millis && millis < 1e11 {
			return fmt.Errorf("time %d could be in seconds or in milliseconds", millis)
		}
		return t.set(data, time.UnixMilli(millis))
	}
	nanos, ok := nanosOf(string(data))
	if !ok {
		return unless(data, "an instant")
	}
	seconds, rest := nanos.DivMod(nanos, big.NewInt(1e9), new(big.Int))
	return t.set(data, time.Unix(seconds.Int64(), rest.Int64()))
}

func (t *Instant) set(number []byte, read time.Time) error {
	// A fraction shows that a small number counts seconds.
	if err := clock.CheckUnit("the time", read); err != nil && read.UTC().Year() != 1970 {
		return fmt.Errorf("%.40s: %w", number, err)
	}
	t.Time = read.UTC()
	return nil
}

// LocalDateTime is a date and a time with no zone. It is read as if in UTC, and
// written as its Time shows in its own location. The seventh number of an array
// counts milliseconds if it is below 1,000, and else nanoseconds.
type LocalDateTime struct{ time.Time }

const dateTime = "2006-01-02T15:04:05.999999999"

// MarshalText implements encoding.TextMarshaler.
func (t LocalDateTime) MarshalText() ([]byte, error) { return t.AppendText(nil) }

// AppendText implements encoding.TextAppender.
func (t LocalDateTime) AppendText(b []byte) ([]byte, error) { return t.AppendFormat(b, dateTime), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *LocalDateTime) UnmarshalText(text []byte) error {
	return parse(&t.Time, string(text), dateTime, "2006-01-02T15:04")
}

// MarshalJSON implements json.Marshaler.
func (t LocalDateTime) MarshalJSON() ([]byte, error) { return json.Marshal(t.Format(dateTime)) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *LocalDateTime) UnmarshalJSON(data []byte) error {
	if text, ok := quoted(data); ok {
		return t.UnmarshalText([]byte(text))
	}
	var n []int
	if json.Unmarshal(data, &n) != nil || len(n) < 5 || len(n) > 7 {
		return unless(data, "a date and time")
	}
	if n = append(n, 0, 0); n[6] < 0 || n[6] >= 1e9 {
		return unless(data, "a date and time")
	} else if n[6] < 1000 {
		n[6] *= 1e6
	}
	return parse(&t.Time, fmt.Sprintf("%04d-%02d-%02dT%02d:%02d:%02d.%09d", n[0], n[1], n[2], n[3], n[4], n[5], n[6]), "2006-01-02T15:04:05.000000000")
}

// LocalDate is a date with no zone, read as its midnight in UTC.
type LocalDate struct{ time.Time }

// MarshalText implements encoding.TextMarshaler.
func (t LocalDate) MarshalText() ([]byte, error) { return t.AppendText(nil) }

// AppendText implements encoding.TextAppender.
func (t LocalDate) AppendText(b []byte) ([]byte, error) { return t.AppendFormat(b, time.DateOnly), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *LocalDate) UnmarshalText(text []byte) error {
	return parse(&t.Time, string(text), time.DateOnly)
}

// MarshalJSON implements json.Marshaler.
func (t LocalDate) MarshalJSON() ([]byte, error) { return json.Marshal(t.Format(time.DateOnly)) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *LocalDate) UnmarshalJSON(data []byte) error {
	if text, ok := quoted(data); ok {
		return t.UnmarshalText([]byte(text))
	}
	var n []int
	if json.Unmarshal(data, &n) != nil || len(n) != 3 {
		return unless(data, "a date")
	}
	return parse(&t.Time, fmt.Sprintf("%04d-%02d-%02d", n[0], n[1], n[2]), time.DateOnly)
}

// Duration is text as Java's Duration.toString writes it, or seconds with a
// fraction. A whole number other than 0 could be milliseconds too, and is refused.
type Duration struct{ time.Duration }

var isoDuration = regexp.MustCompile(`^PT(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?$`)

// MarshalText implements encoding.TextMarshaler, and so writes the JSON too.
func (d Duration) MarshalText() ([]byte, error) {
	seconds := strings.TrimSuffix(strings.TrimRight(big.NewRat(int64(d.Duration), 1e9).FloatString(9), "0"), ".")
	return []byte("PT" + seconds + "S"), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parts := isoDuration.FindStringSubmatch(string(text))
	if parts == nil || string(text) == "PT" {
		return fmt.Errorf("%.40q is not a duration of the form PT1H2M3.4S", text)
	}
	return d.set(text, parts[1:]...)
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if text, ok := quoted(data); ok {
		return d.UnmarshalText([]byte(text))
	}
	if whole, err := strconv.ParseInt(string(data), 10, 64); err == nil && whole != 0 {
		return fmt.Errorf("duration %d could be in seconds or in milliseconds", whole)
	}
	return d.set(data, string(data))
}

// set adds up the parts of data: the last counts seconds, and each other 60 of the next.
func (d *Duration) set(data []byte, parts ...string) error {
	total := new(big.Int)
	for _, part := range parts {
		nanos, ok := nanosOf(cmp.Or(part, "0"))
		if !ok || !total.Add(total.Mul(total, big.NewInt(60)), nanos).IsInt64() {
			return unless(data, "a duration of up to 292 years")
		}
	}
	d.Duration = time.Duration(total.Int64())
	return nil
}

// decimal is bounded, so that a short number cannot stand for a huge one.
var decimal = regexp.MustCompile(`^-?\d{1,12}(\.\d{1,18})?([eE](-\d{1,2}|\+?\d))?$`)

func nanosOf(seconds string) (*big.Int, bool) {
	if !decimal.MatchString(seconds) {
		return nil, false
	}
	exact, _ := new(big.Rat).SetString(seconds)
	exact.Mul(exact, big.NewRat(1e9, 1))
	nanos := new(big.Int).Quo(exact.Num(), exact.Denom())
	return nanos, nanos.BitLen() < 70
}

func quoted(data []byte) (text string, ok bool) {
	ok = len(data) > 0 && data[0] == '"' && json.Unmarshal(data, &text) == nil
	return text, ok
}

func parse(into *time.Time, text string, layouts ...string) error {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			*into = t
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a time of the form %s", text, layouts[0])
}

// unless is the error for data, unless that is null, which changes nothing.
func unless(data []byte, what string) error {
	if string(data) == "null" {
		return nil
	}
	return fmt.Errorf("%.40s is not %s", data, what)
}
