package sqldb

import (
	"context"
	"database/sql/driver"
	"sync"
)

// guard is the driver's side of a handler's transaction. It lets none commit without its rows in the
// inbox, whoever calls Commit on the *sql.Tx, and sends those rows together with the commit.
type guard struct {
	ctx context.Context
	Terms
	session  Session
	classify func(error) Class

	// mu guards the rest. database/sql rolls back on a goroutine of its own when ctx ends.
	mu sync.Mutex
	// statements is nil until the handler has succeeded.
	statements []Statement
	// deferred has them, if mayDefer was set and the session has made use of that.
	mayDefer bool
	deferred Deferred
	// done counts those that the database has taken.
	done          int
	discard, lost bool
}

type guardKey struct{}

// Managed returns nil, unless ctx is for beginning a handler's transaction. A driver then
// begins a session, and returns what the function makes of that.
func Managed(ctx context.Context) (func(Session) driver.Tx, Terms) {
	g, _ := ctx.Value(guardKey{}).(*guard)
	if g == nil {
		return nil, Terms{}
	}
	return func(s Session) driver.Tx {
		g.session = s
		return g
	}, g.Terms
}

func (g *guard) allow(statements []Statement, mayDefer bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.statements, g.mayDefer = statements, mayDefer
}

// discardIf is for a server that may have become a standby, where the connection would stay useless.
func (g *guard) discardIf(discard bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.discard = discard
}

func (g *guard) outcome() (done int, lost bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.done, g.lost
}

// Commit implements driver.Tx.
func (g *guard) Commit() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err = ErrEnded; g.statements != nil {
		err = g.commit()
	}
	if err != nil {
		g.discard = g.classify(err) == Outage
		_ = g.rollBack()
	}
	return err
}

func (g *guard) commit() (err error) {
	if session, can := g.session.(Deferrer); can && g.mayDefer {
		if g.deferred, err = session.Defer(g.ctx, g.statements); g.deferred != nil || err != nil {
			return err
		}
	}
	g.done, err = g.session.Commit(g.ctx, g.statements)
	return err
}

// Rollback implements driver.Tx.
func (g *guard) Rollback() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rollBack()
}

func (g *guard) rollBack() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(g.ctx), patience)
	defer cancel()
	err := g.session.Rollback(ctx, g.discard)
	g.lost = err != nil
	return err
}
