package timeline

import (
	"errors"
	"time"

	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// A rebuild that must not emit again has to know which wall-clock deadlines had fired. One that is
// set from the record comes out at the same time as before. One that is set from the clock does not,
// so the command line notes those that had yet to fire.

// Pending has, by a deadline's store and ID, when it was due in the state before a rebuild.
const Pending = changelog.Internal + "pending"

// NotePending returns the entry of [Pending] that stands for an entry of the old state, if any does.
func NotePending(old store.Key, value []byte) (_ store.Key, due []byte, pending bool) {
	if old.Store != WallDeadlines {
		return old, value, old.Store == Pending
	}
	a := parse(old.Field)
	if t, err := decodeTerms(value); err != nil || t.Muted {
		return old, nil, false
	}
	due, err := a.At.MarshalJSON()
	return store.Key{Store: Pending, Record: old.Record, Field: a.pendingField()}, due, err == nil
}

// IsDeadline reports whether an entry is one, on either clock.
func IsDeadline(key store.Key) bool {
	return key.Store == WallDeadlines || key.Store == streamDeadlines
}

// AsMuted returns the value of a deadline that is to emit nothing.
func AsMuted(value []byte) []byte {
	t, err := decodeTerms(value)
	if t.Muted = true; err != nil {
		return value
	}
	return t.encode()
}

func (a *Deadline) pendingField() string { return a.Store + "/" + a.ID }

// Resume returns when a wall-clock deadline is due. That is its own time, unless a rebuild sets it
// from the clock while the old state had it for later.
func Resume(c *call.Call, a Deadline) time.Time {
	if c.Muted && c.Times.ReadClock.Load() {
		if due, was := times(c, Pending).Get(a.pendingField()); was && due.After(a.At) {
			return due
		}
	}
	return a.At
}

// hadFired is for a deadline that a rebuild sets, on the wall clock or in time order.
func (e *edit) hadFired(a *Deadline) bool {
	stored, noteErr := e.call.State.Stored(changelog.RebuildKey)
	pending, err := e.cell.Get(Pending, a.pendingField())
	e.check(errors.Join(noteErr, err))
	note, waiting := changelog.ParseRebuild(stored.Data), pending.Exists()
	if e.pending = e.pending || waiting; e.call.Times.ReadClock.Load() && !note.At.IsZero() && a.Wall {
		return !waiting && a.At.Before(note.At)
	}
	return a.At.Before(note.Fired)
}
