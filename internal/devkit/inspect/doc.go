// Package inspect owns the view of a cluster from outside a service: who is in
// a group, how far behind it is, and what a topic holds.
//
// It uses franz-go, so that the demo and the tests observe through a client
// that shares no code with the engine's. It imports nothing else from Headwater.
package inspect
