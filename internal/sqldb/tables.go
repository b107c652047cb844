package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// Script returns the SQL that takes the tables from a version to the latest.
func (d *Driver) Script(from int) string {
	var script strings.Builder
	for i := from; i < len(d.Migrations); i++ {
		fmt.Fprintf(&script, "-- Headwater's tables, version %d\n%s\nINSERT INTO headwater_version (version) VALUES (%[1]d);\n", i+1, strings.TrimSpace(d.Migrations[i]))
	}
	return script.String()
}

// Scripts returns a service's own scripts in a fixed order, each once and ending in a semicolon.
func Scripts(tables []string) (scripts []string) {
	for _, script := range slices.Compact(slices.Sorted(slices.Values(tables))) {
		scripts = append(scripts, strings.TrimSuffix(strings.TrimSpace(script), ";")+";")
	}
	return scripts
}

// migrate brings the tables up to date in one transaction, or else checks that they are.
func (db *DB) migrate(ctx context.Context) error {
	d := db.config.Driver
	return db.transact(ctx, func(tx *sql.Tx) error {
		version, err := db.lockVersion(ctx, tx)
		switch latest := len(d.Migrations); {
		case err != nil:
			return err
		case version > latest:
			return fmt.Errorf("its Headwater tables have version %d, from a later release; this one knows up to %d", version, latest)
		case !db.config.CreateTables && version < latest:
			return fmt.Errorf("it needs version %d of Headwater's tables and has %d, but DATABASE_CREATE_TABLES is false; "+
				"run the service with HEADWATER_DESCRIBE=sql, and apply what that prints", latest, version)
		case !db.config.CreateTables:
			return nil
		case version < latest:
			if _, err := tx.ExecContext(ctx, d.Script(version)); err != nil {
				return fmt.Errorf("creating Headwater's tables: %w", err)
			}
		}
		for _, script := range Scripts(db.config.Tables) {
			if _, err := tx.ExecContext(ctx, script); err != nil {
				return fmt.Errorf("database.Tables(%.60q): %w", script, err)
			}
		}
		return nil
	})
}

// lockVersion gives 0 if there are no tables yet.
func (db *DB) lockVersion(ctx context.Context, tx *sql.Tx) (version int, err error) {
	d := db.config.Driver
	if d.LockTables != "" && db.config.CreateTables {
		if _, err := tx.ExecContext(ctx, d.LockTables); err != nil {
			return 0, err
		}
	}
	var found int
	if err := tx.QueryRowContext(ctx, d.CountVersionTables).Scan(&found); err != nil || found == 0 {
		return 0, err
	}
	err = tx.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM headwater_version`).Scan(&version)
	return version, err
}

// transact names its isolation level, because the server's default may be another.
func (db *DB) transact(ctx context.Context, do func(*sql.Tx) error) error {
	if err := db.lock(ctx); err != nil {
		return err
	}
	defer db.unlock()
	tx, err := db.Pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}
