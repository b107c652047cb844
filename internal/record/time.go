package record

import "time"

// Time is a moment between the years 1678 and 2262 as one number, which compares as times do.
// Zero is none, and lies before all others.
type Time uint64

const unixEpoch = 1 << 63

// TimeOf keeps the zero time as none.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixNano()) + unixEpoch
}

// UTC is the inverse of [TimeOf].
func (t Time) UTC() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t-unixEpoch)).UTC()
}

// Minus stops at none.
func (t Time) Minus(d time.Duration) Time { return t - min(t, Time(d)) }

// MarshalText writes RFC 3339.
func (t Time) MarshalText() ([]byte, error) { return t.UTC().MarshalText() }

// UnmarshalText is the inverse of [Time.MarshalText].
func (t *Time) UnmarshalText(text []byte) error {
	var parsed time.Time
	err := parsed.UnmarshalText(text)
	*t = TimeOf(parsed)
	return err
}
