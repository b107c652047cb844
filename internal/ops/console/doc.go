// Package console serves the page that shows what a service is doing, on all of its replicas.
// Without a token it only reads, and shows nothing that came from a record.
//
// It may import engine, letters, comparison, shadow, cluster, peer, plan, store, failure, codec and record.
package console
