// Package client is the only package that talks to confluent-kafka-go. It sets
// the properties that the guarantees rest on, and hides the client's types.
//
// It may import record.
package client
