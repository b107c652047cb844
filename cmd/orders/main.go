package main

import "github.com/alecthomas/kong"

type commands struct{}

func main() {
	cli := kong.Parse(&commands{},
		kong.Name("orders"),
		kong.Description("Settles orders, and books their payments in a database. KAFKA_BROKERS names the cluster."),
	)
	cli.FatalIfErrorf(cli.Run())
}
