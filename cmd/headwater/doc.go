// Headwater is the command-line companion of the framework: it creates and runs
// services, and looks into and repairs their topics and groups.
//
//	headwater new billing
//	headwater lag billing --watch
//
// Each subcommand is a file here that holds its flags, its help and its text
// output, and leaves the work to a package under internal. docs/cli.md describes
// them; scripts rely on the flags, the exit codes and the JSON.
package main
