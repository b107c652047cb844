package demo

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	_ "modernc.org/sqlite" // The demo reads the file by itself.

	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/handlers/risk/reference"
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
	rows, err := d.rows(ctx)
	if err != nil {
		return err
	}
	must, may := d.input.Expect(d.sent), d.input.Expect(time.Now())
	decided := slices.Clone(must.Decisions)
	for i := range decided {
		decided[i].Recent = 0
	}
	d.say("\n%-34s %9s %9s %9s %9s", "", "expected", "found", "missing", "wrong")
	err = errors.Join(
		compare(d, "records in "+risk.DecisionsTopic, must.Decisions, may.Decisions, d.found.Decisions),
		compare(d, "rows in the table decisions", decided, decided, rows),
		compare(d, "records in "+risk.TakingsTopic, must.Takings, may.Takings, d.found.Takings),
		compare(d, "records in "+risk.VisitsTopic, must.Visits, may.Visits, d.found.Visits),
		compare(d, "dead letters", nil, nil, make([]struct{}, d.found.letters)),
	)
	for i, r := range d.replicas {
		var top []risk.Total
		if err := d.await(ctx, func() error { return get(ctx, "http://"+r.addr+"/merchants/top", &top) }); err != nil {
			return err
		}
		err = errors.Join(err, compare(d, fmt.Sprint("GET /merchants/top on replica ", i+1), ranked(must.Top), ranked(must.Top), ranked(top)))
	}
	if err == nil {
		d.say("\nExact: every result is what a sequential model makes of the same input.")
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
	d.say("%-34s %9d %9d %9d %9d", what, len(found)-len(differs.Wrong)+len(differs.Missing), len(found), len(differs.Missing), len(differs.Wrong))
	if all := slices.Concat(differs.Missing, differs.Wrong); len(all) > 0 {
		return fmt.Errorf("the %s are not exact, as with %+v", what, all[0])
	}
	return nil
}

func (d *demo) rows(ctx context.Context) (decisions []risk.Decision, err error) {
	db, err := sql.Open("sqlite", d.database+"?_pragma=busy_timeout(10000)")
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	rows, err := db.QueryContext(ctx, `SELECT payment, decision FROM decisions`)
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		var row risk.Decision
		err = errors.Join(err, rows.Scan(&row.Payment, &row.Decision))
		decisions = append(decisions, row)
	}
	return decisions, errors.Join(err, rows.Err())
}

func get(ctx context.Context, url string, into *[]risk.Total) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}
