package kongo

import (
	"fmt"
	"strings"
	"time"
)

// Time is an RFC 3339 time that keeps its spelling, so that a violation
// repeats its event's time to the letter. The zero value was not given.
type Time struct {
	instant time.Time
	text    string
}

// At returns t as a Time.
func At(t time.Time) Time { return Time{t, t.Format(time.RFC3339Nano)} }

// Before reports whether t is an earlier instant than other.
func (t Time) Before(other Time) bool { return t.instant.Before(other.instant) }

// IsZero reports whether the time was not given.
func (t Time) IsZero() bool { return t.text == "" }

// MarshalText writes the time as it was read.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.text), nil }

// UnmarshalText reads RFC 3339, which allows a lower-case t and z.
func (t *Time) UnmarshalText(data []byte) error {
	text := string(data)
	instant, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return fmt.Errorf("%.40q is not an RFC 3339 time", text)
	}
	*t = Time{instant, text}
	return nil
}
