// Package topology describes a service before it runs: its listeners with their
// topics, handlers, outputs and state. The public packages write the
// description and the engine reads it.
//
// It may import codec, and internal packages that hold only data or settings.
package topology
