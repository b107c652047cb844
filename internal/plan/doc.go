// Package plan is a listener as the engine runs it: its names are expanded, its handlers are
// bound to their service, and it has passed all checks. Package compile makes it from a
// declaration.
package plan
