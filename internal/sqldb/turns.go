package sqldb

import (
	"context"
	"database/sql"
	"sync/atomic"
	"time"
)

const (
	// A connection goes back to the pool once it has been passed on for that long, so that those in line who take none get a turn too.
	maxChainAge = 50 * time.Millisecond
	// maxDeferral is how long a commit waits for the next handler's first statement.
	maxDeferral = time.Millisecond
)

// turns bounds the handlers' transactions, which wait in order.
type turns struct {
	free chan struct{}
	// passed hands a turn over along with its connection. waiting counts those who would take one.
	passed  chan chain
	waiting atomic.Int32
}

// chain is a connection that goes from one transaction to the next, so that the commit of
// one and the first statement of the other take a single round trip.
type chain struct {
	conn  *sql.Conn
	began time.Time
}

func newTurns(n int) *turns {
	t := &turns{free: make(chan struct{}, n), passed: make(chan chain)}
	for range n {
		t.release()
	}
	return t
}

func (t *turns) acquire(ctx context.Context) error {
	select {
	case <-t.free:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// follow is acquire, but may get a connection too.
func (t *turns) follow(ctx context.Context) (c chain, _ error) {
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	select {
	case <-t.free:
	case c = <-t.passed:
	case <-ctx.Done():
		return c, ctx.Err()
	}
	return c, nil
}

func (t *turns) release() { t.free <- struct{}{} }

// wants reports whether pass is likely to succeed.
func (t *turns) wants(c chain) bool {
	return t.waiting.Load() > 0 && !c.began.IsZero() && time.Since(c.began) < maxChainAge
}

// pass reports whether someone in line has taken the turn.
func (t *turns) pass(c chain) bool {
	select {
	case t.passed <- c:
		return true
	default:
		return false
	}
}

// await passes the connection on, and returns once the commit that is left on it has an outcome.
func (t *Transaction) await(commit Deferred) (done int, lost bool, _ error) {
	if t.passed = t.of.db.turns.pass(t.chain); t.passed {
		timer := time.NewTimer(maxDeferral)
		defer timer.Stop()
		select {
		case <-commit.Done():
			return commit.Outcome()
		case <-timer.C:
		}
	}
	if !commit.Send() {
		select {
		case <-commit.Done():
		case <-t.ctx.Done():
			return 0, true, t.ctx.Err()
		}
	}
	return commit.Outcome()
}
