// Package display owns what the tool prints: text, tables, JSON and progress.
// Records are written by others, so nothing leaves here that a terminal would
// take for a command.
//
// It imports nothing else from Headwater.
package display
