// Package topology is what a service declares: its listeners with their topics, handlers,
// outputs and state. The public packages write it, and package compile turns it into the
// plan that the engine runs.
package topology
