package timeline

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"

	"github.com/headwater/headwater/internal/clock"
)

// Alarms are the wake times of one partition's keys. Their owner's lock guards them.
type Alarms struct {
	clock clock.Clock
	// ring is called without that lock, and should lead to a call of Ring.
	ring  func()
	byKey map[string]time.Time
	queue *btree.BTreeG[alarm]
	// ringing has the keys that were started and are not Done. Their tick comes after
	// whatever would set them, and ends by saying when to wake next.
	ringing map[string]bool
	// stop, unless nil, stops the timer that is set for armed.
	stop  func() bool
	armed time.Time
}

type alarm struct {
	at  time.Time
	key string
}

// NewAlarms returns an empty set.
func NewAlarms(c clock.Clock, ring func()) *Alarms {
	less := func(a, b alarm) bool { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.key, b.key)) < 0 }
	return &Alarms{clock: c, ring: ring, byKey: map[string]time.Time{}, ringing: map[string]bool{}, queue: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// Set replaces a key's wake time, which is zero for none. A call of Ring must follow.
func (a *Alarms) Set(key string, at time.Time) {
	if old, ok := a.byKey[key]; ok {
		a.queue.Delete(alarm{old, key})
		delete(a.byKey, key)
	}
	if !at.IsZero() && !a.ringing[key] {
		a.byKey[key] = at
		a.queue.Set(alarm{at, key})
	}
}

// Done ends what Ring started for a key, before its next time is set.
func (a *Alarms) Done(key string) { delete(a.ringing, key) }

// Ring removes and starts the keys that are due: all that are [AtOnce], and others
// while fewer than limit are started and not done.
func (a *Alarms) Ring(limit int, start func(key []byte, now time.Time)) {
	if a.queue.Len() == 0 {
		return
	}
	now := a.clock.Now()
	for first, ok := a.queue.Min(); ok; first, ok = a.queue.Min() {
		if first.at.After(now) {
			a.arm(first.at, now)
			return
		}
		if len(a.ringing) >= limit && !first.at.Equal(AtOnce) {
			return
		}
		a.Set(first.key, time.Time{})
		a.ringing[first.key] = true
		start([]byte(first.key), now)
	}
}

// arm leaves an earlier timer alone: ringing for nothing is cheaper than moving it
// for every record.
func (a *Alarms) arm(at, now time.Time) {
	if a.stop == nil || at.Before(a.armed) {
		a.Stop()
		a.armed, a.stop = at, a.clock.AfterFunc(at.Sub(now), a.ring)
	}
}

// Stop ends the wait for the next alarm, until Ring is called again. The ring function
// calls it first, since the timer that has called it is spent.
func (a *Alarms) Stop() {
	if a.stop != nil {
		a.stop()
		a.stop = nil
	}
}
