// Package javatime has JSON fields for Java's java.time values. Jackson writes those
// as ISO 8601 text, or as numbers and arrays, by its version and settings. These
// types read both and write the text, which Jackson always reads.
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
)

// Instant is an Instant, OffsetDateTime, ZonedDateTime or java.util.Date. A number
// with a fraction counts seconds and one without milliseconds, as Jackson writes
// them. A whole number of up to 11 digits could be either, and is refused.
type Instant struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Instant) UnmarshalJSON(data []byte) error {
	if text, ok := quoted(data); ok {
		// A ZonedDateTime may end in its zone's name.
		text, _, _ = strings.Cut(text, "[")
		return parse(&t.Time, text, time.RFC3339, "2006-01-02T15:04Z07:00")
	}
	if millis, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		if millis != 0 && -1e11 < millis && millis < 1e11 {
			return fmt.Errorf("time %d could be in seconds or in milliseconds", millis)
		}
		t.Time = time.UnixMilli(millis).UTC()
		return nil
	}
	nanos, ok := nanosOf(string(data))
	if !ok {
		return unless(data, "an instant")
	}
	seconds, rest := nanos.DivMod(nanos, big.NewInt(1e9), new(big.Int))
	t.Time = time.Unix(seconds.Int64(), rest.Int64()).UTC()
	return nil
}

// LocalDateTime is a date and a time with no zone. It is read as if in UTC, and
// written as its Time shows in its own location.
type LocalDateTime struct{ time.Time }

const dateTime = "2006-01-02T15:04:05.999999999"

// MarshalJSON implements json.Marshaler.
func (t LocalDateTime) MarshalJSON() ([]byte, error) { return json.Marshal(t.Format(dateTime)) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *LocalDateTime) UnmarshalJSON(data []byte) error {
	if text, ok := quoted(data); ok {
		return parse(&t.Time, text, dateTime, "2006-01-02T15:04")
	}
	var n []int
	if json.Unmarshal(data, &n) != nil || len(n) < 5 || len(n) > 7 {
		return unless(data, "a date and time")
	}
	n = append(n, 0, 0)
	return parse(&t.Time, fmt.Sprintf("%04d-%02d-%02dT%02d:%02d:%02d.%09d", n[0], n[1], n[2], n[3], n[4], n[5], n[6]), "2006-01-02T15:04:05.000000000")
}

// LocalDate is a date with no zone, read as its midnight in UTC.
type LocalDate struct{ time.Time }

// MarshalJSON implements json.Marshaler.
func (t LocalDate) MarshalJSON() ([]byte, error) { return json.Marshal(t.Format(time.DateOnly)) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *LocalDate) UnmarshalJSON(data []byte) error {
	if text, ok := quoted(data); ok {
		return parse(&t.Time, text, time.DateOnly)
	}
	var n []int
	if json.Unmarshal(data, &n) != nil || len(n) != 3 {
		return unless(data, "a date")
	}
	return parse(&t.Time, fmt.Sprintf("%04d-%02d-%02d", n[0], n[1], n[2]), time.DateOnly)
}

// Duration is text as Java's Duration.toString writes it, or a number of seconds.
type Duration struct{ time.Duration }

var isoDuration = regexp.MustCompile(`^PT(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?$`)

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) {
	seconds := strings.TrimSuffix(strings.TrimRight(big.NewRat(int64(d.Duration), 1e9).FloatString(9), "0"), ".")
	return json.Marshal("PT" + seconds + "S")
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(data []byte) error {
	parts := []string{"", "", string(data)}
	if text, ok := quoted(data); ok {
		if parts = isoDuration.FindStringSubmatch(text); parts == nil || text == "PT" {
			return unless(data, "a duration")
		}
		parts = parts[1:]
	}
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
