package main

import (
	"github.com/alecthomas/kong"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/postgres"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/handlers/orders"
)

type commands struct {
	Fulfil fulfilCommand `cmd:"" help:"Run one replica that settles orders, and answers GET /orders/{id} on HTTP_ADDR."`
	Book   bookCommand   `cmd:"" help:"Run one replica that writes each payment to the database of DATABASE_URL, or else to a SQLite file."`
}

func main() {
	cli := kong.Parse(&commands{},
		kong.Name("orders"),
		kong.Description("Settles orders, and books their payments in a database. KAFKA_BROKERS names the cluster."),
	)
	cli.FatalIfErrorf(cli.Run())
}

type fulfilCommand struct{}

func (fulfilCommand) Run() error {
	app.Run(orders.Fulfil)
	return nil
}

type bookCommand struct{}

func (bookCommand) Run() error {
	app.Run(database.Module(postgres.Driver, sqlite.Driver), orders.Book)
	return nil
}
