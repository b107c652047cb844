package timeline

import (
	"errors"
	"strings"

	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/state/store"
)

// edit is one change to a key's deadlines and its head, which are kept in step. It holds its call's lock from begin
// until end, and writes nothing after its first error.
type edit struct {
	head
	was  *head
	call *call.Call
	cell *store.Cell
	err  error
}

func begin(c *call.Call) (e edit) {
	if e.call, e.was = c, &noHead; c.Record.Key == nil {
		e.err = c.Refuse(errors.New("windows and timers belong to a record's key, and this record has none"))
	} else if e.cell, e.err = c.Lock(); e.err == nil {
		var err error
		e.was, err = headOf(e.cell)
		e.check(err)
	}
	if e.head = *e.was; e.pending && !c.Muted {
		// The rebuild is done with the key.
		for field := e.firstField(Pending, ""); field != ""; field = e.firstField(Pending, field) {
			e.write(Pending, field, store.Value{}, 0)
		}
		e.pending = false
	}
	return e
}

// check takes the error of a read.
func (e *edit) check(err error) {
	if err != nil && e.err == nil {
		e.err = e.call.Unreadable(err)
	}
}

func (e *edit) write(name, field string, v store.Value, size int) {
	if e.err == nil {
		e.err = e.call.Write(name, field, v, size)
	}
}

func (e *edit) firstField(name, from string) string {
	if e.err != nil {
		return ""
	}
	found, err := e.cell.First(name, from)
	e.check(err)
	return found.Field
}

func (e *edit) schedule(a *Deadline) {
	muted := e.err == nil && e.call.Muted && (a.Wall || e.call.Listener().InTimeOrder()) && e.hadFired(a)
	field, first := a.field(), e.first(a.Wall)
	if first.field == "" || field < first.field {
		first.field, first.at = field, dueAt(a.At)
	}
	e.write(deadlines(a.Wall), field, store.Value{Data: terms{a.Handle, a.Until, muted}.encode()}, 0)
}

func (e *edit) cancel(a *Deadline) {
	first := e.first(a.Wall)
	field, isFirst := first.field, first.at == dueAt(a.At)
	if !isFirst || !a.follows(strings.TrimPrefix(field, first.seek())) {
		field = a.field()
	}
	if e.write(deadlines(a.Wall), field, store.Value{}, 0); isFirst {
		*first = firstAt(e.firstField(deadlines(a.Wall), first.seek()))
	}
}

func (e *edit) move(from, to *Deadline) {
	if e.schedule(to); !from.At.Equal(to.At) || from.Wall != to.Wall {
		e.cancel(from)
	}
}

// end stores the head, and the key's wake time with it.
func (e *edit) end() error {
	if e.cell == nil {
		return e.err
	}
	defer e.call.Unlock()
	l, times := e.call.Listener(), e.call.Times
	if e.onStream.at == 0 && e.stream != 0 && !l.KeepsStreamTime() {
		e.stream = 0
	}
	if e.err != nil || e.head == *e.was {
		return e.err
	} else if e.onStream.at != e.was.onStream.at && l.InTimeOrder() {
		times.Deadline = new(e.onStream.at.UTC())
	}
	if at := e.wake(); !at.Equal(e.was.wake()) {
		var v store.Value
		wake := &wakeTime{at}
		if times.Wake = &wake.Time; !at.IsZero() {
			v.Decoded = wake
		}
		e.write(WakeTimes, "", v, timeBytes)
	}
	var v store.Value
	if e.head != noHead {
		v.Decoded = new(e.head)
	}
	e.write(Heads, "", v, e.bytes())
	return e.err
}
