package partition

import (
	"math"
	"time"

	"github.com/tidwall/btree"

	"github.com/headwater/headwater/internal/process/timeline"
)

// maxRinging is how much of the room in flight alarms may take. The rest is for records,
// however many timers are due.
const maxRinging = MaxInFlight / 4

// Alarms are the times at which a partition's keys need a tick.
type Alarms struct {
	byKey map[string]time.Duration
	queue *btree.BTreeG[alarm]
	// ringing has the keys whose tick is queued. It comes after whatever would set their time,
	// and ends by saying when to wake next.
	ringing map[string]bool
}

// alarm is small, since there may be millions.
type alarm struct {
	// since counts from unixEpoch. It is the least there is for [timeline.AtOnce].
	since time.Duration
	key   string
}

var unixEpoch = time.Unix(0, 0)

// NewAlarms returns an empty set.
func NewAlarms() *Alarms {
	less := func(a, b alarm) bool { return a.since < b.since || a.since == b.since && a.key < b.key }
	return &Alarms{map[string]time.Duration{}, btree.NewBTreeGOptions(less, btree.Options{NoLocks: true}), map[string]bool{}}
}

// Set replaces a key's wake time, which is zero for none.
func (a *Alarms) Set(key string, at time.Time) {
	if a.ringing[key] {
		return
	}
	if old, ok := a.byKey[key]; ok {
		a.queue.Delete(alarm{old, key})
		delete(a.byKey, key)
	}
	if !at.IsZero() {
		a.byKey[key] = at.Sub(unixEpoch)
		a.queue.Set(alarm{at.Sub(unixEpoch), key})
	}
}

// ring notes that the key's tick is queued.
func (a *Alarms) ring(key string) {
	a.Set(key, time.Time{})
	a.ringing[key] = true
}

// next has a zero time unless an alarm could ring.
func (a *Alarms) next() (key string, at time.Time) {
	if a == nil || len(a.byKey) == 0 {
		return "", at
	}
	switch first, _ := a.queue.Min(); {
	case first.since == math.MinInt64:
		return first.key, timeline.AtOnce
	case len(a.ringing) < maxRinging:
		return first.key, unixEpoch.Add(first.since)
	}
	return "", at
}
