package main

import "runtime/debug"

// version is the module's, as the go command has stamped it: a tag, a commit's pseudo-version, or (devel).
func version() string {
	if info, known := debug.ReadBuildInfo(); known && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
