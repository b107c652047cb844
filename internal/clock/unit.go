package clock

import (
	"fmt"
	"time"
)

// Seconds from 1970 to the start of a year.
const (
	year1     = -62135596800
	year2000  = 946684800
	year2100  = 4102444800
	year10000 = 253402300800
)

// CheckUnit refuses a time that has come from a count in the wrong unit: one outside the years 1 to
// 9999, or one in early 1970 that another unit would put in this century.
func CheckUnit(what string, t time.Time) error {
	var cause string
	switch s := t.Unix(); {
	case s > year2100/1000 && s < year10000:
		return nil
	case s >= 1000*year10000 || s < year1:
		cause = "nanoseconds, and was read as milliseconds"
	case s >= year10000:
		cause = "microseconds and was read as milliseconds, or milliseconds and was read as seconds"
	case s >= year2000/1000:
		cause = "seconds, and was read as milliseconds"
	case s >= year2000/1_000_000 && s <= year2100/1_000_000 && t.Nanosecond()%1e6 != 0:
		cause = "milliseconds and was read as nanoseconds, or seconds and was read as microseconds"
	default:
		return nil
	}
	return fmt.Errorf("%s is in the year %d, so it probably counts %s", what, t.UTC().Year(), cause)
}

// CheckTimestamp refuses a time that should not be written as a record's timestamp.
func CheckTimestamp(what string, t time.Time) error {
	if err := CheckUnit(what, t); err != nil {
		return err
	} else if t.UnixMilli() <= 0 || t.Year() >= 2200 {
		return fmt.Errorf("%s %s is not after the start of 1970 and before 2200", what, t.Format(time.RFC3339))
	}
	return nil
}

// Unwrapped returns the timestamp of a record that franz-go has read. That library multiplies the
// milliseconds by a million, which overflows for a count of microseconds or nanoseconds.
func Unwrapped(t time.Time) time.Time {
	if t.Nanosecond()%1e6 == 0 {
		return t
	}
	// A million is 64 times 15625. The odd factor has an inverse, and the other costs the top 6 bits.
	const inverse, lost = 0x790fb65668c26139, 1 << 58
	millis := t.UnixNano() * inverse >> 6
	if millis < 0 || millis >= year2100*1_000_000 {
		// Those are no microseconds, so the top bits are taken from today's nanoseconds.
		millis += (time.Now().UnixNano() - millis + lost/2) / lost * lost
	}
	return time.UnixMilli(millis)
}
