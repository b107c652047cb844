// Package franz implements package kafka on franz-go, with no need for cgo.
//
// The library keeps the connections, the group membership and the idempotent producer.
// Fetches and commits are plain requests, because the engine decides where a partition
// starts and what is committed, and must see the position pass transaction markers.
//
// It may import kafka, keypair and record.
package franz
