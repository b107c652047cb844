// Package binding fills a handler's parameter from a record. It inspects the
// parameter's type once, at start-up, and returns a function for the records.
//
// It may import record, clock, text, jsonvalue, cloudevent, plan, topology and codec.
package binding
