// Package call is one attempt at one record: the context that the handler gets,
// and the emits and state changes held back until it has succeeded.
//
// It may import record, plan, failure and store, but no Kafka client.
package call
