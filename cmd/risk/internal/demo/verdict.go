package demo

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/handlers/risk/reference"
	"github.com/headwater/headwater/internal/devkit/child"
	"github.com/headwater/headwater/internal/devkit/stage"
)

// found is what the service has committed so far.
type found struct {
	reference.Results
	client *kgo.Client
	// letters counts the dead ones.
	letters int
}

func (f *found) open(brokers string) (err error) {
	f.client, err = kgo.NewClient(kgo.SeedBrokers(brokers), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeRegex(),
		kgo.ConsumeTopics(`^risk\.(decisions|takings|visits)$`, `-dlt$`), kgo.MetadataMinAge(100*time.Millisecond), kgo.MetadataMaxAge(250*time.Millisecond), kgo.FetchMaxWait(250*time.Millisecond))
	return err
}

func (f *found) close() {
	if f.client != nil {
		f.client.Close()
	}
}

// read takes what has been fetched, and does not wait.
func (f *found) read() (err error) {
	f.client.PollFetches(nil).EachRecord(func(r *kgo.Record) { //nolint:staticcheck // That is how the client is told not to wait.
		switch r.Topic {
		case risk.DecisionsTopic:
			err = errors.Join(err, decode(&f.Decisions, r))
		case risk.TakingsTopic:
			err = errors.Join(err, decode(&f.Takings, r))
		case risk.VisitsTopic:
			err = errors.Join(err, decode(&f.Visits, r))
		default:
			f.letters++
		}
	})
	return err
}

func decode[T any](all *[]T, r *kgo.Record) error {
	*all = append(*all, *new(T))
	return json.Unmarshal(r.Value, &(*all)[len(*all)-1])
}

// judge prints a line for each check, and fails unless all are exact.
func (d *demo) judge(ctx context.Context) error {
	rows, err := stage.Rows(ctx, d.Stage, `SELECT payment, decision FROM decisions`, func(rows *sql.Rows, row *risk.Decision) error {
		return rows.Scan(&row.Payment, &row.Decision)
	})
	if err != nil {
		return err
	}
	must, may := d.input.Expect(d.sent), d.input.Expect(time.Now())
	decided := slices.Clone(must.Decisions)
	for i := range decided {
		decided[i].Recent = 0
	}
	d.Sayf("\n%-34s %9s %9s %9s %9s", "", "expected", "found", "missing", "wrong")
	err = errors.Join(
		compare(d, "records in "+risk.DecisionsTopic, must.Decisions, may.Decisions, d.found.Decisions),
		compare(d, "rows in the table decisions", decided, decided, rows),
		compare(d, "records in "+risk.TakingsTopic, must.Takings, may.Takings, d.found.Takings),
		compare(d, "records in "+risk.VisitsTopic, must.Visits, may.Visits, d.found.Visits),
		compare(d, "dead letters", nil, nil, make([]struct{}, d.found.letters)),
	)
	for i, r := range d.Replicas {
		var top []risk.Total
		if err := d.Await(ctx, func() error { return child.Get(ctx, r.Addr, "/merchants/top", &top) }); err != nil {
			return err
		}
		err = errors.Join(err, compare(d, fmt.Sprint("GET /merchants/top on replica ", i+1), ranked(must.Top), ranked(must.Top), ranked(top)))
	}
	if err == nil {
		d.Sayf("\nExact: every result is what a sequential model makes of the same input.")
	}
	return err
}

func ranked(top []risk.Total) (lines []string) {
	for i, total := range top {
		lines = append(lines, fmt.Sprint(i+1, total))
	}
	return lines
}

// compare expects a result that may or may not be due yet if it is there.
func compare[T comparable](d *demo, what string, must, may, found []T) error {
	differs := reference.Compare(must, may, found)
	d.Sayf("%-34s %9d %9d %9d %9d", what, len(found)-len(differs.Wrong)+len(differs.Missing), len(found), len(differs.Missing), len(differs.Wrong))
	if all := slices.Concat(differs.Missing, differs.Wrong); len(all) > 0 {
		return fmt.Errorf("the %s are not exact, as with %+v", what, all[0])
	}
	return nil
}
