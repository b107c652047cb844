// The probe as a process. Its one argument is the mode.
package main

import (
	"os"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/test/probe"
)

func main() {
	if mode := probe.Mode(os.Args[1]); mode == probe.Archive {
		app.Run(app.OwnArguments(), probe.ArchiveModule())
	} else if os.Getenv("PROBE_PARTITION_ORDER") != "" {
		app.Run(app.OwnArguments(), probe.Module(mode, listener.PartitionOrder()))
	} else if fixed := os.Getenv("PROBE_PARTITIONS"); fixed != "" {
		app.Run(app.OwnArguments(), probe.Module(mode, listener.Partitions(fixed)))
	} else {
		app.Run(app.OwnArguments(), probe.Module(mode))
	}
}
