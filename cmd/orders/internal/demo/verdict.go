package demo

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/orders"
	"github.com/headwater/headwater/internal/devkit/child"
	"github.com/headwater/headwater/internal/devkit/inspect"
	"github.com/headwater/headwater/internal/devkit/stage"
)

// judge prints a line for each check, and fails unless all are exact.
func (d *demo) judge(ctx context.Context) error {
	outcomes, outcomesErr := read[orders.Outcome](ctx, d, orders.OutcomesTopic)
	booked, bookedErr := read[orders.Payment](ctx, d, orders.BookedTopic)
	rows, rowsErr := stage.Rows(ctx, d.Stage, `SELECT order_id, amount FROM payments`, func(rows *sql.Rows, p *orders.Payment) error {
		return rows.Scan(&p.Order, &p.Amount)
	})
	answers, answersErr := d.ask(ctx)
	if err := errors.Join(outcomesErr, bookedErr, rowsErr, answersErr); err != nil {
		return err
	}
	d.Sayf("\n%-30s %9s %9s %9s %9s", "", "expected", "found", "missing", "surplus")
	err := errors.Join(
		compare(d.Sayf, "outcomes in "+orders.OutcomesTopic, d.outcomes, outcomes),
		compare(d.Sayf, "answers to GET /orders/{id}", statuses(d.outcomes), answers),
		compare(d.Sayf, "rows in the table payments", d.payments, rows),
		compare(d.Sayf, "records in "+orders.BookedTopic, d.payments, booked),
	)
	if err == nil {
		d.Sayf("\nExact: each order has one outcome, and each payment one row and one record.")
	}
	return err
}

// compare ignores the order, but not how often an item is there.
func compare[T comparable](say func(string, ...any), what string, expected, found []T) (err error) {
	balance, missing, surplus := map[T]int{}, 0, 0
	for _, item := range expected {
		balance[item]--
	}
	for _, item := range found {
		balance[item]++
	}
	for item, n := range balance {
		if missing, surplus = missing+max(0, -n), surplus+max(0, n); n != 0 {
			err = fmt.Errorf("the %s are not exact: the count of %+v is off by %+d", what, item, n)
		}
	}
	say("%-30s %9d %9d %9d %9d", what, len(expected), len(found), missing, surplus)
	return err
}

// read decodes a topic's committed records.
func read[T any](ctx context.Context, d *demo, topic string) (values []T, err error) {
	reader, err := inspect.NewReader(topic, kgo.SeedBrokers(d.Brokers))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	spans, err := inspect.Spans(ctx, d.admin, topic)
	readErr := reader.ReadThrough(ctx, spans, func(r *kgo.Record) {
		values = append(values, *new(T))
		err = errors.Join(err, json.Unmarshal(r.Value, &values[len(values)-1]))
	})
	return values, errors.Join(err, readErr)
}

type answer struct {
	Order  string
	Status orders.Status `json:"status"`
}

func statuses(outcomes []orders.Outcome) (answers []answer) {
	for _, o := range outcomes {
		answers = append(answers, answer{o.Order, o.Outcome})
	}
	return answers
}

// ask goes to each replica of fulfil in turn, whichever has the order.
func (d *demo) ask(ctx context.Context) (answers []answer, _ error) {
	for i, o := range d.outcomes {
		a := answer{Order: o.Order}
		if err := d.Await(ctx, func() error { return a.fetch(ctx, d.Replicas[i%2*2]) }); err != nil {
			return nil, err
		}
		answers = append(answers, a)
	}
	return answers, nil
}

// fetch fails if it is worth another try. Any other answer than 200 passes for a wrong status.
func (a *answer) fetch(ctx context.Context, from *stage.Replica) error {
	err := child.Get(ctx, from.Addr, "/orders/"+a.Order, a)
	if status, is := errors.AsType[child.StatusError](err); is && status != http.StatusServiceUnavailable {
		a.Status, err = orders.Status(status.Error()), nil
	}
	return err
}
