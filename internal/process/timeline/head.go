package timeline

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// head is a key's entry of [Heads], and all that most records need to read of its timeline. One that a cell has never changes.
type head struct {
	stream record.Time
	// onStream and onWall are the first deadlines.
	onStream, onWall first
	// pending is set while the key has entries of that store.
	pending bool
}

// first is zero if a clock has no deadline.
type first struct {
	field string
	at    record.Time
}

// longPast stands for the zero time, at which the deadline of a key without a stream time lies.
const longPast record.Time = 1

func dueAt(t time.Time) record.Time { return max(longPast, record.TimeOf(t)) }

func firstAt(field string) first {
	if field == "" {
		return first{}
	}
	return first{field, dueAt(parse(field).At)}
}

// seek is a field from which the deadline is the first to be found. It steps over what was deleted before, and
// leaves out the ID, which JSON has changed unless it is UTF-8.
func (f first) seek() string { return f.field[:min(len(f.field), stampBytes)] }

func (h *head) first(wall bool) *first {
	if wall {
		return &h.onWall
	}
	return &h.onStream
}

// reaches reports whether a deadline in stream time is due, with the stream time moved up to an event.
func (h *head) reaches(event record.Time) bool {
	return h.onStream.at != 0 && h.onStream.at <= max(h.stream, event, longPast)
}

func (h *head) wake() time.Time {
	if h.reaches(0) {
		return AtOnce
	}
	return h.onWall.at.UTC()
}

// storedHead is a head in the changelog.
type storedHead struct {
	Stream     *time.Time `json:"stream,omitempty"`
	NextStream string     `json:"next_stream,omitempty"`
	NextWall   string     `json:"next_wall,omitempty"`
	Pending    bool       `json:"pending,omitempty"`
}

// Encode implements store.Decoded.
func (h *head) Encode() ([]byte, error) {
	stored := storedHead{NextStream: h.onStream.field, NextWall: h.onWall.field, Pending: h.pending}
	if h.stream != 0 {
		stored.Stream = new(h.stream.UTC())
	}
	return json.Marshal(&stored)
}

// bytes bounds the encoded head. A deadline's time needs no escapes.
func (h *head) bytes() int {
	escaped := func(field string) int { return len(field) + 5*max(0, len(field)-stampBytes) }
	return 100 + escaped(h.onStream.field) + escaped(h.onWall.field)
}

// noHead is that of a key without one.
var noHead head

func decodeHead(v store.Value) (*head, error) {
	if h, decoded := v.Decoded.(*head); decoded {
		return h, nil
	} else if v.Data == nil {
		return &noHead, nil
	}
	var stored storedHead
	if err := json.Unmarshal(v.Data, &stored); err != nil {
		return &noHead, fmt.Errorf("its entry of %s: %w", Heads, err)
	}
	return &head{record.TimeOf(*cmp.Or(stored.Stream, new(time.Time))), firstAt(stored.NextStream), firstAt(stored.NextWall), stored.Pending}, nil
}

// headOf never returns nil.
func headOf(cell *store.Cell) (*head, error) {
	v, err := cell.Get(Heads, "")
	if err != nil {
		return &noHead, err
	}
	h, err := decodeHead(v)
	if err == nil && v.Decoded == nil && v.Data != nil {
		cell.Remember(Heads, "", store.Value{Data: v.Data, Decoded: h})
	}
	return h, err
}

// wakeTime is a key's entry of [WakeTimes].
type wakeTime struct{ time.Time }

// Encode implements store.Decoded.
func (w *wakeTime) Encode() ([]byte, error) { return w.MarshalJSON() }

// Next returns when a key next needs a turn, and when its first deadline in stream time is due. Each is zero for never.
func Next(cell *store.Cell) (wake, deadline time.Time, _ error) {
	h, err := headOf(cell)
	return h.wake(), h.onStream.at.UTC(), err
}

// FirstDeadline returns the second of those, given a key's entry of [Heads].
func FirstDeadline(v store.Value) (time.Time, error) {
	h, err := decodeHead(v)
	return h.onStream.at.UTC(), err
}

// FirstDeadlines reports that of each key.
func FirstDeadlines(in store.Store, report func(key string, at time.Time)) error {
	return each(in, Heads, FirstDeadline, report)
}

// Wakes reports each key that will need a turn without a record.
func Wakes(in store.Store, report func(key string, at time.Time)) error {
	return each(in, WakeTimes, func(v store.Value) (at time.Time, _ error) {
		err := at.UnmarshalJSON(v.Data)
		return at, err
	}, report)
}

func each(in store.Store, name string, timeOf func(store.Value) (time.Time, error), report func(key string, at time.Time)) error {
	return in.Each(name, func(k store.Key, v store.Value) error {
		at, err := timeOf(v)
		if err != nil {
			return fmt.Errorf("entry %.100q: %w", k.Bytes(), err)
		}
		// The key may be a part of all its entries.
		report(strings.Clone(k.Record), at)
		return nil
	})
}
