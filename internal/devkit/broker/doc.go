// Package broker owns the embedded Kafka broker: one node of franz-go's kfake,
// set up for development, the demo and tests.
//
// It imports nothing else from Headwater, and no package that a service links
// may import it.
package broker
