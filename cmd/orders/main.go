package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/cmd/orders/internal/demo"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/postgres"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/handlers/orders"
	"github.com/headwater/headwater/internal/devkit/flags"
)

type commands struct {
	Fulfil fulfilCommand `cmd:"" help:"Run one replica that settles orders, and answers GET /orders/{id} on HTTP_ADDR."`
	Book   bookCommand   `cmd:"" help:"Run one replica that writes each payment to the database of DATABASE_URL."`
	Demo   demoCommand   `cmd:"" help:"Run both on an embedded broker and database, kill replicas, and check every outcome and row."`
}

func main() {
	cli := kong.Parse(&commands{},
		kong.Name("orders"),
		flags.RefuseRepeats(),
		kong.Description("Settles orders, and books their payments in a database. KAFKA_BROKERS names the cluster."),
	)
	cli.FatalIfErrorf(cli.Run())
}

type fulfilCommand struct{}

func (fulfilCommand) Run() error {
	app.Run(app.OwnArguments(), orders.Fulfil)
	return nil
}

type bookCommand struct{}

func (bookCommand) Run() error {
	app.Run(app.OwnArguments(), database.Module(postgres.Driver, sqlite.Driver), orders.Book)
	return nil
}

type demoCommand struct {
	Orders int `default:"600" help:"How many orders to place, at 100 a second."`
}

func (c demoCommand) Run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	program, err := os.Executable()
	if err == nil {
		err = demo.Run(ctx, program, c.Orders, os.Stdout)
	}
	return err
}
