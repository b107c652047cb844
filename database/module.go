package database

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/sqldb"
)

// Driver is a kind of database: postgres.Driver or sqlite.Driver.
type Driver = *sqldb.Driver

// Module gives the app the database of DATABASE_URL, which one of the drivers must fit. Any
// constructor can then take the *sql.DB. Only with HEADWATER_DEVELOPMENT=true may that variable be
// unset, and sqlite.Driver then uses the file headwater.db.
//
// The app's start waits for the database, and creates or updates Headwater's tables in it.
//
// It waits up to two minutes, but stops at once if the login is refused. A later outage does not
// fail /readyz, unless you add app.ReadyWhen.
func Module(drivers ...Driver) fx.Option {
	if len(drivers) == 0 || slices.Contains(drivers, nil) {
		return fx.Error(errors.New("database.Module needs a driver, such as postgres.Driver"))
	}
	return fx.Options(
		app.Settings[settings]("DATABASE"), app.Settings[shadowSettings]("HEADWATER_SHADOW_DATABASE"),
		fx.Provide(
			func(p parts) (*sqldb.DB, error) { return open(drivers, p) },
			func(db *sqldb.DB) (*sql.DB, inbox.Inbox) { return db.Pool, db },
			func(own tables) topology.Schema { return schema(drivers, own) },
		),
	)
}

// Tables runs a script at each start, in the transaction that readies Headwater's own tables, so one
// replica at a time. It must be safe to repeat, as CREATE TABLE IF NOT EXISTS is. Several scripts
// have no order among them. With DATABASE_CREATE_TABLES=false, none runs.
//
// It suits small services and tests. Tables that change over time need a migration tool.
func Tables(script string) fx.Option {
	return fx.Supply(fx.Annotate(script, fx.ResultTags(`group:"headwater.tables"`)))
}

type tables struct {
	fx.In

	Scripts []string `group:"headwater.tables"`
}

type settings struct {
	URL            string      `secret:"true" desc:"postgres://USER:PASSWORD@HOST:PORT/DATABASE, or sqlite:PATH"`
	MaxConnections connections `split_words:"true" default:"10" desc:"The size of each replica's pool."`
	CreateTables   bool        `split_words:"true" default:"true" desc:"Whether to create and update tables at start-up."`
}

type connections int

func (c *connections) Decode(text string) error {
	n, err := strconv.Atoi(text)
	if *c = connections(n); err != nil || n < 2 || n > 10_000 {
		return errors.New("want a whole number from 2 to 10000")
	}
	return nil
}

type parts struct {
	fx.In

	Tables    tables
	Settings  settings
	Shadow    shadowSettings
	Env       *topology.Environment
	Lifecycle fx.Lifecycle
	Log       *zap.Logger
	Registry  prometheus.Registerer
}

var errNoURL = errors.New("DATABASE_URL: required, but not set; want postgres://USER:PASSWORD@HOST:PORT/DATABASE or sqlite:PATH")

func open(drivers []Driver, p parts) (*sqldb.DB, error) {
	var groupPrefix string
	if name := p.Env.Shadow(); name != "" {
		if err := p.Shadow.check(p.Settings.URL); err != nil {
			return nil, topology.ConfigError{Err: err}
		}
		// A restored backup has production's rows under the groups' own names.
		p.Settings.URL, groupPrefix = p.Shadow.URL, plan.ShadowPrefix(name)
	}
	if strings.TrimSpace(p.Settings.URL) == "" && !p.Env.Development {
		return nil, topology.ConfigError{Err: errNoURL}
	}
	driver, url, err := choose(drivers, p.Settings.URL)
	if err != nil {
		return nil, topology.ConfigError{Err: err}
	}
	db, err := sqldb.New(sqldb.Config{
		Driver: driver, URL: url, MaxConnections: int(p.Settings.MaxConnections), CreateTables: p.Settings.CreateTables,
		GroupPrefix: groupPrefix, Tables: p.Tables.Scripts, Log: p.Log, Registry: p.Registry,
	})
	if err != nil {
		return nil, topology.ConfigError{Err: err}
	}
	if p.Settings.URL == "" {
		p.Log.Info("DATABASE_URL is not set, so in development a local file serves", zap.String("database", url))
	}
	p.Lifecycle.Append(fx.Hook{OnStart: db.Start, OnStop: db.Close})
	return db, nil
}

// choose returns the URL's driver, and the URL as that takes it. Its error does not quote the URL.
func choose(drivers []Driver, url string) (Driver, string, error) {
	url = strings.TrimSpace(url)
	scheme, rest, _ := strings.Cut(url, ":")
	var known []string
	for _, d := range drivers {
		if url == "" && d.DefaultURL != "" {
			return d, d.DefaultURL, nil
		} else if scheme = strings.ToLower(scheme); slices.Contains(d.Schemes, scheme) {
			return d, scheme + ":" + rest, nil
		}
		known = append(known, d.Schemes[0]+":")
	}
	if url == "" {
		return nil, "", errNoURL
	}
	return nil, "", fmt.Errorf("DATABASE_URL: want a URL that starts with %s, as the drivers given to database.Module take", strings.Join(known, " or "))
}

// schema is for the driver of the URL, or without one for the first.
func schema(drivers []Driver, own tables) topology.Schema {
	return func(url string) (_ string, err error) {
		driver := drivers[0]
		if url != "" {
			if driver, _, err = choose(drivers, url); err != nil {
				return "", err
			}
		}
		script := driver.Script(0)
		for _, more := range sqldb.Scripts(own.Scripts) {
			script += "\n-- From database.Tables\n" + more + "\n"
		}
		return script, nil
	}
}
