package app

import (
	"os"
	"path/filepath"
	"runtime/debug"
)

// version is set when linking, with
// -ldflags "-X github.com/headwater/headwater/app.version=1.2.3".
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func programName() string { return filepath.Base(os.Args[0]) }
