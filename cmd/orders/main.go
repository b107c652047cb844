package main

import (
	"context"
	"os"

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
	flags.Main[commands]("orders", "Settles orders, and books their payments in a database.")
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
	return flags.Demo(func(ctx context.Context, program string) error {
		return demo.Run(ctx, program, c.Orders, os.Stdout)
	})
}
