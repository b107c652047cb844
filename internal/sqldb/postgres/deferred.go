package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater/headwater/internal/sqldb"
)

// deferred implements sqldb.Deferred. Whoever sets taken has the connection until done closes.
type deferred struct {
	on  *conn
	ctx context.Context
	// name is the transaction's application_name, and statements end with COMMIT.
	name       string
	statements []bound
	taken      atomic.Bool

	done      chan struct{}
	succeeded int
	lost      bool
	err       error
}

// bound is a statement with its encoded arguments. One that is not prepared has neither those nor a name.
type bound struct {
	*pgconn.StatementDescription
	values  [][]byte
	formats []int16
}

// bind fails for a statement that is not prepared, and for an argument that cannot be encoded. It sends nothing.
func (c *conn) bind(query string, args ...any) (_ bound, ok bool) {
	described := c.description(query)
	if described == nil || c.trial.Build(c.Conn().TypeMap(), described, args) != nil {
		return bound{}, false
	}
	// The builder uses its buffers again.
	b := bound{described, slices.Clone(c.trial.ParamValues), slices.Clone(c.trial.ParamFormats)}
	for i, value := range b.values {
		b.values[i] = slices.Clone(value)
	}
	return b, true
}

func (c *conn) description(query string) *pgconn.StatementDescription {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.described[query]
}

// maxDescribed bounds a connection's descriptions of statements.
const maxDescribed = 128

// describe reports whether bind knows the statement. Unless the connection keeps none, the server has it prepared.
// The connection must be settled.
func (c *conn) describe(ctx context.Context, query string) (known bool, _ error) {
	if known = c.described[query] != nil; known || len(c.described) >= maxDescribed {
		return known, nil
	}
	var name string
	if c.prepares++; !c.unprepared {
		name = "headwater_" + strconv.Itoa(c.prepares)
	}
	described, err := c.Conn().PgConn().Prepare(ctx, name, query, nil)
	if err == nil {
		c.described[query] = described
	}
	return err == nil, err
}

// Defer implements sqldb.Deferrer.
func (c *conn) Defer(ctx context.Context, statements []sqldb.Statement) (sqldb.Deferred, error) {
	if !c.CanShare() || c.of.resets.Load() || c.begin != "" || c.Conn().IsClosed() || c.Conn().PgConn().TxStatus() != inside {
		return nil, nil
	}
	d := &deferred{on: c, ctx: ctx, name: c.currentName(), done: make(chan struct{}), statements: make([]bound, 0, len(statements)+1)}
	for _, s := range append(statements, sqldb.Statement{SQL: "COMMIT"}) {
		if c.described[s.SQL] == nil {
			stop := c.watch()
			_, err := c.describe(ctx, s.SQL)
			if stop(); err != nil {
				c.of.noteRefusal(err)
				return nil, err
			}
		}
		b, ok := c.bind(s.SQL, s.Args...)
		if !ok {
			return nil, nil
		}
		d.statements = append(d.statements, b)
	}
	c.managed, c.previous = false, d
	return d, nil
}

func (d *deferred) Done() <-chan struct{} { return d.done }

func (d *deferred) Outcome() (done int, lost bool, _ error) { return d.succeeded, d.lost, d.err }

func (d *deferred) Send() bool {
	if d.taken.Swap(true) {
		return false
	}
	_, _, _ = d.sendWith(d.ctx, nil)
	return true
}

// settle leaves no commit of an earlier transaction on the connection.
func (c *conn) settle(ctx context.Context) {
	d := c.previous
	if c.previous = nil; d == nil || d.Send() {
		return
	}
	// The connection cannot be given up while that commit is under way.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-d.done:
		case <-time.After(time.Second):
			_ = c.socket.Close()
		}
	})()
	<-d.done
}

// follow sends a transaction's first statements with the commit of the last. Unless it reports that they were sent, they have
// had no effect, and the connection is settled.
func (c *conn) follow(ctx context.Context, first []bound) (_ pgconn.CommandTag, sent bool, _ error) {
	d := c.previous
	if first == nil || ctx.Err() != nil || d.taken.Swap(true) {
		c.settle(ctx)
		return pgconn.CommandTag{}, false, nil
	}
	c.previous = nil
	tag, sent, err := d.sendWith(ctx, first)
	if sent && (c.Conn().IsClosed() || c.Conn().PgConn().TxStatus() != outside) {
		c.begun(nil)
	}
	return tag, sent, err
}

// sendWith has the server answer for the commit before it runs the next statements, which may be slow.
func (d *deferred) sendWith(ctx context.Context, next []bound) (tag pgconn.CommandTag, sent bool, err error) {
	c, server := d.on, d.on.Conn().PgConn()
	stop, allowCancel := c.watchFor(d.name), c.forbidCancel()
	pipeline := server.StartPipeline(ctx)
	if queue(pipeline, d.statements); next != nil {
		queue(pipeline, next)
	}
	if d.err = pipeline.Flush(); d.err == nil {
		_, d.succeeded, d.err = receive(pipeline)
	}
	stop()
	allowCancel()
	if sent = next != nil && d.err == nil; sent {
		close(d.done)
		defer c.watchFor(c.name)()
		var succeeded int
		tag, succeeded, err = receive(pipeline)
		if closeErr := pipeline.Close(); err != nil {
			c.forget(ctx, next, succeeded, err)
		} else {
			err = closeErr
		}
		return tag, true, err
	}
	defer close(d.done)
	if d.err == nil {
		_ = pipeline.Close() // The commit has succeeded, whatever becomes of the connection.
		return tag, false, nil
	}
	// A failed statement has made the server refuse the next transaction's. After a failed COMMIT they have run, and are undone here.
	name := d.name
	if next != nil {
		name = c.name
	}
	defer c.watchFor(name)()
	_ = pipeline.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), quiet)
	defer cancel()
	if !server.IsClosed() && (classify(d.err) == sqldb.Outage || server.TxStatus() != outside && server.Exec(ctx, "ROLLBACK").Close() != nil) {
		_ = server.Close(ctx)
	}
	c.of.noteRefusal(d.err)
	c.forget(ctx, d.statements, d.succeeded, d.err)
	d.lost = server.IsClosed()
	return tag, false, nil
}

// forget follows the failure of a statement. If its tables have changed, the server may refuse it until it is prepared anew.
func (c *conn) forget(ctx context.Context, statements []bound, succeeded int, failed error) {
	if succeeded < len(statements) && statements[succeeded].Name != "" && classify(failed) == sqldb.Other && !c.Conn().IsClosed() {
		s := statements[succeeded]
		_ = c.Conn().PgConn().Deallocate(ctx, s.Name) // At worst it stays until the connection ends.
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.described, s.SQL)
	}
}

func queue(pipeline *pgconn.Pipeline, statements []bound) {
	for _, s := range statements {
		if s.Name == "" {
			pipeline.SendQueryParams(s.SQL, nil, nil, nil, nil)
		} else {
			pipeline.SendQueryStatement(s.StatementDescription, s.values, s.formats, nil)
		}
	}
	pipeline.SendPipelineSync()
}

// receive reads the answers to what one call of queue has sent, and returns the last.
func receive(pipeline *pgconn.Pipeline) (tag pgconn.CommandTag, succeeded int, failed error) {
	for {
		answer, err := pipeline.GetResults()
		rows, isResult := answer.(*pgconn.ResultReader)
		if isResult && err == nil {
			tag, err = rows.Close()
		}
		if _, refused := errors.AsType[*pgconn.PgError](err); !refused && (err != nil || !isResult) {
			return tag, succeeded, cmp.Or(failed, err)
		} else if failed = cmp.Or(failed, err); failed == nil {
			succeeded++
		}
	}
}
