package stage

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	_ "modernc.org/sqlite" // A demo reads the file by itself.
)

// Rows returns what a query finds in the stage's database.
func Rows[T any](ctx context.Context, s *Stage, query string, scan func(*sql.Rows, *T) error) (all []T, _ error) {
	db, err := sql.Open("sqlite", s.database+"?_pragma=busy_timeout(10000)")
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		all = append(all, *new(T))
		err = errors.Join(err, scan(rows, &all[len(all)-1]))
	}
	return all, errors.Join(err, rows.Err())
}

// StatusError is any other answer than 200.
type StatusError int

func (e StatusError) Error() string { return fmt.Sprint(int(e), " ", http.StatusText(int(e))) }

// Get decodes the JSON with which a replica answers.
func Get[T any](ctx context.Context, r *Replica, path string, into *T) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.Addr+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %w", path, StatusError(response.StatusCode))
	}
	return json.NewDecoder(response.Body).Decode(into)
}
