// The probe as a process. Its one argument is the mode.
package main

import (
	"os"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/test/probe"
)

func main() { app.Run(probe.Module(probe.Mode(os.Args[1]))) }
