package main

import (
	"context"
	"os"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/cmd/risk/internal/demo"
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/database/postgres"
	"github.com/headwater/headwater/database/sqlite"
	"github.com/headwater/headwater/handlers/risk"
	"github.com/headwater/headwater/internal/devkit/flags"
)

type commands struct {
	Run  runCommand  `cmd:"" help:"Run one replica of every step. It needs DATABASE_URL, and answers GET /merchants/top on HTTP_ADDR."`
	Demo demoCommand `cmd:"" help:"Run replicas on a backlog and on live payments, with an embedded broker and database. Kill some, and check every result."`
}

func main() {
	flags.Main[commands]("risk", "Decides on card payments, and sums them up by merchant and by visit.")
}

type runCommand struct{}

func (runCommand) Run() error {
	app.Run(app.OwnArguments(), database.Module(postgres.Driver, sqlite.Driver), risk.Module)
	return nil
}

type demoCommand struct {
	Payments int    `default:"2000" help:"How many payments the backlog of two days has."`
	Seed     uint64 `default:"1" help:"What the payments and the cards are made up from."`
}

func (c demoCommand) Run() error {
	return flags.Demo(func(ctx context.Context, program string) error {
		return demo.Run(ctx, demo.Config{Program: program, Payments: c.Payments, Seed: c.Seed, Out: os.Stdout})
	})
}
