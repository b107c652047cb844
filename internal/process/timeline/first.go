package timeline

import (
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/state/store"
)

// FirstDeadline returns when the first deadline in stream time is due, given a key's entry of [Heads]. It is zero for none.
func FirstDeadline(v store.Value) (time.Time, error) {
	data, err := v.Encoded()
	if err != nil || data == nil {
		return time.Time{}, err
	}
	h, _, err := headCodec.Unmarshal(data)
	return h.streamAt, err
}

// FirstDeadlines reports that of each key.
func FirstDeadlines(in store.Store, report func(key string, at time.Time)) error {
	return in.Each(Heads, func(k store.Key, v store.Value) error {
		at, err := FirstDeadline(v)
		if err != nil {
			return fmt.Errorf("entry %.100q: %w", k.Bytes(), err)
		}
		report(k.Record, at)
		return nil
	})
}
