// Command headwater is the contender that uses Headwater's public API, with its
// default settings.
package main

import (
	"log"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state/disk"
)

func main() {
	m := meter.Start()
	options := []listener.Option{listener.Topics(m.Topic), listener.Group(m.Group)}
	if m.Threads > 0 {
		options = append(options, listener.Workers(m.Threads))
	}
	if m.OnDisk {
		options = append(options, disk.State())
	}
	var module fx.Option
	switch m.Job {
	case meter.Orders:
		module = ordersModule(options, m.Format)
	case meter.Kongo:
		module = kongoModule(options, m.Violations())
	case meter.LeanKongo:
		module = leanModule(options, m.Violations())
	case meter.Stock:
		module = stockModule(options)
	case meter.Join:
		module = joinModule(options, m.Plan)
	case meter.Risk:
		module = riskModule(m.Plan)
	case meter.Values, meter.Windows, meter.Timers:
		module = countersModule(options, m.Plan)
	default:
		log.Fatalf("no job %q", m.Job)
	}
	app.Run(fx.Supply(m), module)
}
