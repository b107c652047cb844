package database_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/postgres"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func TestWhatCannotHoldIsRefusedAtTheStart(t *testing.T) {
	s, every := newScene(t), listener.OnEvery((*notary).note)
	for cause, module := range map[string]fx.Option{
		"cannot go with listener.Broadcast": fx.Options(drivers, s.listener(every, listener.Broadcast())),
		"needs read committed":              fx.Options(drivers, s.listener(every, database.SharedTransactions(), database.Isolation(sql.LevelSerializable))),
		"want read committed":               fx.Options(drivers, s.listener(every, database.Isolation(sql.LevelLinearizable))),
		"Transactional needs a database":    s.listener(every),
		`Relay("r") needs a database`:       database.Relay("r", database.Sends[string]("out")),
		"has no topic":                      database.Relay("r"),
		"needs a driver":                    database.Module(),
		`database.Tables("CREATE NOTHING;"`: fx.Options(drivers, database.Tables("CREATE NOTHING")),
	} {
		wantIn(t, s.refusal(module), cause)
	}
}

func TestBadSettingIsNamedAndNoPasswordShown(t *testing.T) {
	s := newScene(t)
	for url, cause := range map[string]string{
		"mysql://u:hunter2@db/shop":                      "starts with postgres: or sqlite:",
		"host=db password=hunter2":                       "starts with postgres: or sqlite:",
		"postgres://u:a@hunter2@db/shop":                 "%40",
		"postgres://u:1/hunter2@db/shop":                 "%2F",
		"postgres://u:hunter2%zz@db/shop":                "percent-encoded",
		"postgres://u:hunter2@db/shop?sslmode=maybe":     "sslmode",
		"postgres://db/shop?sslmode=no&password=hunter2": "want postgres://",
		"sqlite::memory:":                                "the path of a file",
		"sqlite:/no/such/directory/a.db":                 "no directory /no/such/directory",
	} {
		s.env["DATABASE_URL"] = url
		said := s.refusal(drivers)
		wantIn(t, said, "DATABASE_URL", cause)
		want(t, "the password is in "+said, strings.Contains(said, "hunter2"), false)
	}
	s.env["DATABASE_URL"] = ""
	wantIn(t, s.refusal(database.Module(postgres.Driver)), "DATABASE_URL: required")
	s.env["DATABASE_MAX_CONNECTIONS"] = "1"
	wantIn(t, s.refusal(drivers), "DATABASE_MAX_CONNECTIONS: want a whole number from 2")
}

func TestOnlyDevelopmentDoesWithoutADatabaseURL(t *testing.T) {
	t.Chdir(t.TempDir())
	run := func(development string) error {
		return app.RunContext(t.Context(), drivers, app.Job(func(context.Context) error { return nil }),
			app.Env(map[string]string{"HEADWATER_DEVELOPMENT": development, "DATABASE_URL": "", "HTTP_ADDR": "off", "LOG_LEVEL": "fatal"}))
	}
	wantIn(t, fmt.Sprint(run("")), "DATABASE_URL: required")
	_, err := os.Stat("headwater.db")
	want(t, "the file is missing", errors.Is(err, fs.ErrNotExist), true)
	want(t, "the error in development", run("true"), nil)
	_, err = os.Stat("headwater.db")
	want(t, "the error of finding the file", err, nil)
}

func TestWrongLoginEndsTheStartAtOnce(t *testing.T) {
	needPostgres(t)
	s := newScene(t)
	s.env["DATABASE_URL"] = strings.Replace(s.url, "postgres@", "stranger:hunter2@", 1)
	said := s.refusal(drivers)
	wantIn(t, said, `role "stranger" does not exist`)
	want(t, "the password is in "+said, strings.Contains(said, "hunter2"), false)
}

func TestTeamCanRunThePrintedSQLItself(t *testing.T) {
	s := newScene(t)
	file := filepath.Join(t.TempDir(), "url")
	must(t, os.WriteFile(file, []byte(s.url+"\n"), 0o600))
	s.env["DATABASE_URL"], s.env["DATABASE_URL_FILE"], s.env["DATABASE_CREATE_TABLES"] = "", file, "false"
	wantIn(t, s.refusal(drivers), "HEADWATER_DESCRIBE=sql")

	printing := harness.Start(t, os.Args[0], map[string]string{roleVariable: "1", "HEADWATER_DESCRIBE": "sql", "DATABASE_URL": s.url})
	want(t, "exit code", printing.Wait(), 0)
	s.exec(printing.Output())
	s.send("a")
	stop := s.start(s.listener(listener.OnEvery((*notary).note)))
	s.wantOutcome("a", "a", "")
	must(t, stop())

	s.exec(`INSERT INTO headwater_version VALUES (99)`)
	wantIn(t, s.refusal(drivers), "version 99, from a later release")
}

func TestHandlerWithoutATransactionIsToldHowToGetOne(t *testing.T) {
	defer func() { wantIn(t, recover().(string), "database.Transactional") }()
	database.Tx(context.Background())
}
