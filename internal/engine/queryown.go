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
// has the group confirm that the partition is still this replica's.
func (e *Engine) queryOwn(ctx context.Context, asked query) ([]store.Found, error) {
	id := e.sharedOut(asked.partition)
	moving := fmt.Errorf("partition %s is moving or loading", id)
	in := e.set.input(id)
	if in == nil {
		return nil, moving
	}
	o, q := in.of, &localQuery{query: asked, read: make(chan struct{})}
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
	if err := e.awaitCommitted(ctx, o, q.epoch, q.version); err != nil {
		return nil, err
	} else if err := e.confirmOwned(ctx, o, q.epoch); err != nil {
		return nil, err
	}
	return q.found, nil
}

// isGone reports whether the partition has been dropped since that epoch.
func (o *assignedPartition) isGone(epoch uint64) bool {
	return o.Epoch() != epoch || o.Phase() < partition.Running
}

// awaitCommitted returns once Kafka has that version of the partition, or it is gone.
func (e *Engine) awaitCommitted(ctx context.Context, o *assignedPartition, epoch, version uint64) error {
	committed := func() bool {
		return some([]*assignedPartition{o}, func(o *assignedPartition) bool { return o.isGone(epoch) || o.Saved() >= version })
	}
	if !committed() {
		if e.set.commitSoon(); !e.set.changed.Await(ctx, queryPatience, committed) {
			return fmt.Errorf("the latest change in %s is not committed yet", o.id)
		}
	}
	return nil
}

// confirmOwned asks the group, since a replica that was frozen past its session does not know yet that it has lost a
// partition. Outside a group, a commit has shown that no other process has it.
func (e *Engine) confirmOwned(ctx context.Context, o *assignedPartition, epoch uint64) error {
	owned := true
	if e.listener.Partitions == nil {
		owners, err := e.owners.get(ctx, true)
		if err != nil {
			return err
		}
		owned = owners[o.id] == e.clientID()
	}
	if !owned || some([]*assignedPartition{o}, func(o *assignedPartition) bool { return o.isGone(epoch) }) {
		return fmt.Errorf("partition %s is moving or loading", o.id)
	}
	return nil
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
