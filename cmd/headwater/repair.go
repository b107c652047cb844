package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/seek"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/sqldb"
	"github.com/headwater/headwater/internal/sqldb/postgres"
	"github.com/headwater/headwater/internal/sqldb/sqlite"
)

type repairCommand struct {
	Group name `arg:"" help:"The group, whose replicas must all be stopped."`
	consentFlags
	connectionFlags
}

func (repairCommand) Help() string {
	return `It reads the database of DATABASE_URL, and takes the group's state back to where that stands. The service then handles the records in between again: it writes their rows, and emits nothing twice.

Examples:
  headwater repair instalments --dry-run
  headwater repair instalments --yes`
}

func (c repairCommand) Run(ctx context.Context, screen *display.Screen) error {
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	db, err := openDatabase()
	if err != nil {
		return err
	} else if err := cluster.Within(ctx, db.Start); err != nil {
		return err
	}
	defer func() { _ = db.Close(ctx) }() // All writes have been answered.
	repair, err := seek.PrepareRepair(ctx, cluster, db, c.Group.local)
	if err != nil {
		return err
	}
	if len(repair.Missing) > 0 {
		if agreed, err := c.agreed(ctx, screen, repair.Explain()...); err != nil {
			return err
		} else if agreed {
			if err := repair.Apply(ctx, cluster); err != nil {
				return err
			}
		}
	}
	display.Result(screen, repair, func() {
		switch {
		case repair.Applied:
			screen.Linef("Start the service, which writes the missing rows of %s.", display.Count(len(repair.Missing), "partition"))
		case len(repair.Missing) > 0:
			screen.Linef("Dry run: nothing was changed.")
		default:
			screen.Linef("The database lacks nothing that group %s has committed.", repair.Group)
		}
	})
	return nil
}

func openDatabase() (*sqldb.DB, error) {
	var settings struct {
		URL string `secret:"true" required:"true"`
	}
	if err := errors.Join(environ.Read().Load("DATABASE", &settings)...); err != nil {
		return nil, err
	}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(settings.URL), ":")
	for _, driver := range []*sqldb.Driver{postgres.Driver, sqlite.Driver} {
		if scheme = strings.ToLower(scheme); slices.Contains(driver.Schemes, scheme) {
			return sqldb.New(sqldb.Config{Driver: driver, URL: fmt.Sprint(scheme, ":", rest), MaxConnections: 2, Log: zap.NewNop(), Registry: prometheus.NewRegistry()})
		}
	}
	return nil, errors.New("DATABASE_URL: want the service's postgres: or sqlite: URL")
}
