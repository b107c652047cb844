package main

import (
	"context"

	"github.com/headwater/headwater/cmd/headwater/internal/dev"
	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/internal/devkit/broker"
)

type brokerCommand struct {
	Listen     string `default:"127.0.0.1:9092" placeholder:"HOST:PORT" help:"Address to listen on (default ${default}). Port 0 picks a free one."`
	DataDir    string `type:"path" placeholder:"DIR" help:"Keep the data here across restarts, instead of in memory."`
	AutoCreate bool   `default:"true" negatable:"" help:"Create a missing topic, with 12 partitions, when a producer asks for it (default on)."`
}

func (brokerCommand) Help() string {
	return `Examples:

  headwater broker
  headwater broker --listen 127.0.0.1:19092 --data-dir kafka-data`
}

func (c brokerCommand) Run(ctx context.Context, screen *display.Screen) error {
	b, err := broker.Start(broker.Config{Listen: c.Listen, DataDir: c.DataDir, AutoCreate: c.AutoCreate})
	if err != nil {
		return err
	}
	defer b.Close()
	report(screen, dev.Event{Kind: dev.Listening, Address: b.Addr()})
	<-ctx.Done()
	return nil
}
