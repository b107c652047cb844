package engine

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/task/partition"
)

// maxQueryBytes bounds an answer, and the time for which it holds its partition's lock.
const maxQueryBytes = 8 << 20

var errTooMuch = fmt.Errorf("a query reads at most %d MiB of a key's state", maxQueryBytes>>20)

// localQuery is guarded by its partition's lock.
type localQuery struct {
	query
	// read closes once the rest is set.
	read  chan struct{}
	found []store.Found
	err   error
	// found counts once the partition has committed version, within the same epoch.
	epoch, version uint64
}

// queryOwn reads between two turns of the key, waits until what it has read is committed, and then
// has the group confirm that the partition is still this replica's. One that was frozen past its
// session does not know yet that it has lost it.
func (e *Engine) queryOwn(ctx context.Context, asked query) ([]store.Found, error) {
	id := e.sharedOut(asked.partition)
	moving := fmt.Errorf("partition %s is moving or loading", id)
	in := e.set.input(id)
	if in == nil {
		return nil, moving
	}
	o, q := in.of, &localQuery{query: asked, read: make(chan struct{})}
	under := func(is func(*assignedPartition) bool) bool { return some([]*assignedPartition{o}, is) }
	each([]*assignedPartition{o}, q.try)
	select {
	case <-q.read:
	case <-ctx.Done():
		each([]*assignedPartition{o}, func(o *assignedPartition) { delete(o.queries, q) })
		return nil, fmt.Errorf("a handler of the key is still running in %s", id)
	}
	if q.err != nil {
		return nil, q.err
	}
	gone := func(o *assignedPartition) bool { return o.Epoch() != q.epoch || o.Phase() < partition.Running }
	if committed := func(o *assignedPartition) bool { return gone(o) || o.Saved() >= q.version }; !under(committed) {
		if e.set.commitSoon(); !e.set.changed.Await(ctx, queryPatience, func() bool { return under(committed) }) {
			return nil, fmt.Errorf("the key's latest change in %s is not committed yet", id)
		}
	}
	if e.listener.Partitions != nil {
		// That commit has shown that no other process has the partition.
		if under(gone) {
			return nil, moving
		}
		return q.found, nil
	}
	owners, err := e.owners.get(ctx, true)
	if err != nil {
		return nil, err
	} else if owners[id] != e.clientID() || under(gone) {
		return nil, moving
	}
	return q.found, nil
}

// try reads the key's state or, while a handler may be changing it, leaves the query for the end
// of that turn. It needs the lock.
func (q *localQuery) try(o *assignedPartition) {
	if o.Handling(q.key) {
		o.queries[q] = true
		return
	}
	delete(o.queries, q)
	defer close(q.read)
	if o.Phase() != partition.Running {
		q.err = fmt.Errorf("partition %s is moving or loading", o.id)
		return
	} else if q.change != nil {
		q.err = q.change(o)
		q.epoch, q.version = o.Epoch(), o.Version()
		return
	}
	cell := o.own.store.Open([]byte(q.key))
	defer cell.Release()
	room := maxQueryBytes
	for _, name := range q.stores {
		for page, from := make([]store.Entry, 0, 16), ""; ; from = page[len(page)-1].Field + "\x00" {
			if page, q.err = cell.Page(name, from, page[:0]); q.err != nil {
				return
			}
			for _, e := range page {
				if e.Data, q.err = e.Encoded(); q.err != nil {
					return
				}
				q.found = append(q.found, store.Found{Store: name, Field: []byte(e.Field), Data: e.Data})
				room -= len(name) + len(e.Field) + len(e.Data) + 32
			}
			if room < 0 {
				q.found, q.err = nil, errTooMuch
				return
			} else if len(page) < cap(page) {
				break
			}
		}
	}
	if len(q.found) == 0 {
		q.err = o.keyForms.Check(q.key)
	}
	fixed := o.set.listener.Partitions != nil
	if fixed {
		o.Renew()
	}
	if q.epoch, q.version = o.Epoch(), o.Saved(); cell.Unstored() || fixed {
		q.version = o.Version()
	}
}
