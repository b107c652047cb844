package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/process/failure"
)

// A group takes no further call once it has that many, or is that old. Its calls hold their locks until it commits.
const (
	maxGroupCalls = 32
	maxGroupAge   = 50 * time.Millisecond
)

// group is a transaction that calls of one partition share, one after another and each in a savepoint. The
// goroutine of the current call owns it, and that of the last commits it.
type group struct {
	// whole has the turn and the connection.
	whole *Transaction
	began time.Time
	calls int
	// kept has the calls that have succeeded, which wait for done. offsets and effects are their rows.
	kept    []*Transaction
	offsets []int64
	effects [][]byte
	done    chan struct{}
	failed  *failure.Error
}

// line has the calls that wait for a turn of their own or a place in a group.
type line struct {
	sync.Mutex
	waiting []*place
}

type place struct {
	wake context.CancelFunc
	// group is set, under the line's lock, if one has taken the call.
	group *group
}

// leave reports the place's group, or else whether others wait.
func (l *line) leave(at *place) (_ *group, others bool) {
	l.Lock()
	defer l.Unlock()
	if i := slices.Index(l.waiting, at); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	return at.group, len(l.waiting) > 0
}

// pass gives the group to the first in line, and reports whether there is one.
func (l *line) pass(g *group) bool {
	l.Lock()
	defer l.Unlock()
	if len(l.waiting) == 0 {
		return false
	}
	first := l.waiting[0]
	first.group, l.waiting = g, slices.Delete(l.waiting, 0, 1)
	first.wake()
	return true
}

// Share implements inbox.Partition.
func (p *partition) Share(ctx context.Context) (inbox.Transaction, error) {
	db, asked := p.db, time.Now()
	if db.config.Driver.AddRows == "" {
		return p.Begin(ctx, 0)
	}
	waiting, wake := context.WithCancel(ctx)
	defer wake()
	at := &place{wake: wake}
	p.line.Lock()
	p.line.waiting = append(p.line.waiting, at)
	p.line.Unlock()
	err := db.turns.acquire(waiting)
	g, others := p.line.leave(at)
	db.metrics.wait.Observe(time.Since(asked).Seconds())
	switch {
	case g != nil && err == nil:
		db.turns.release()
	case g != nil:
	case err != nil:
		return nil, err
	case others && !db.Down():
		g = p.newGroup(ctx)
	}
	if g == nil {
		return p.start(ctx, 0, chain{})
	}
	return g.join(ctx)
}

// newGroup takes over the caller's turn, or returns nil.
func (p *partition) newGroup(ctx context.Context) *group {
	conn, err := p.db.Pool.Conn(ctx)
	if err != nil {
		return nil
	}
	var shares bool
	if err := conn.Raw(func(c any) error { shares = c.(Sharer).CanShare(); return nil }); err != nil || !shares {
		_ = conn.Close()
		return nil
	}
	whole := p.newTransaction(ctx, 0)
	whole.conn = conn
	return &group{whole: whole, began: time.Now(), done: make(chan struct{})}
}

func (g *group) join(ctx context.Context) (_ inbox.Transaction, err error) {
	t := g.whole.of.newTransaction(ctx, 0)
	t.guard.Nested = true
	if t.Tx, err = g.whole.conn.BeginTx(t.guarded(), nil); err != nil {
		g.finish()
		return nil, fmt.Errorf("joining a shared transaction: %w", err)
	}
	t.trace()
	g.calls++
	return member{t, g}, nil
}

// member implements inbox.Transaction.
type member struct {
	*Transaction
	group *group
}

func (m member) Commit(offsets []int64, effects []byte) *failure.Error {
	g := m.group
	m.guard.allow([]Statement{}, false)
	if err := m.Tx.Commit(); errors.Is(err, sql.ErrTxDone) {
		return m.Rollback(failure.Of(ErrEnded))
	} else if err != nil {
		return m.Rollback(failure.Of(err))
	}
	g.kept = append(g.kept, m.Transaction)
	for _, offset := range offsets {
		g.offsets, g.effects, effects = append(g.offsets, offset), append(g.effects, effects), nil
	}
	g.next()
	// The contexts of a partition's calls end together, and the group with them.
	if <-g.done; g.failed != nil {
		return m.endSpan(rolledBack, alone(g.failed))
	}
	return m.endSpan(committed, nil)
}

func (m member) Rollback(failed *failure.Error) *failure.Error {
	_ = m.Tx.Rollback() // If that has spoilt the transaction, the next to begin in it fails.
	m.group.next()
	return m.endSpan(rolledBack, alone(failed))
}

// alone has a call tried again at once with no attempt used, since a neighbour may be to blame.
func alone(failed *failure.Error) *failure.Error {
	return &failure.Error{Kind: failure.Unavailable, Err: hidden{"in a shared transaction, so the record gets one of its own", failed}, After: time.Millisecond}
}

func (g *group) next() {
	if g.calls == maxGroupCalls || time.Since(g.began) > maxGroupAge || g.whole.ctx.Err() != nil || !g.whole.of.line.pass(g) {
		g.finish()
	}
}

func (g *group) finish() {
	defer close(g.done)
	t, p := g.whole, g.whole.of
	err := t.ctx.Err()
	if err == nil {
		t.Tx, err = t.conn.BeginTx(t.guarded(), nil)
	}
	if err != nil {
		g.failed = t.end(rolledBack, failure.Of(err))
		return
	} else if len(g.kept) == 0 {
		_ = t.Tx.Rollback() // A connection that this fails on is closed.
		g.failed = t.end(rolledBack, nil)
		return
	}
	var statements []Statement
	if len(g.offsets) > 0 {
		statements = []Statement{{p.db.config.Driver.AddRows, []any{p.id, g.offsets, g.effects}}, p.fence(slices.Min(g.offsets), 0, t.known)}
	}
	for _, call := range g.kept {
		t.last, t.added = append(t.last, call.last...), append(t.added, call.added...)
	}
	g.failed = t.commit(statements, g.offsets)
}
