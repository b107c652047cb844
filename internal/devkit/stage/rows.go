package stage

import (
	"context"
	"database/sql"
	"errors"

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
