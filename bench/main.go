// Command bench measures Headwater and its peers on one Apache Kafka broker, and
// writes the figures into docs/performance.md. Run it in its own directory, on
// Linux, with Java 17 and Maven.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	log.SetFlags(log.Ltime)
	options, err := parse(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		_, err = run(ctx, options, os.Stdout)
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}
