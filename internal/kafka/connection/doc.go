// Package connection owns the variables that say how to reach a cluster, which
// services and the command line read alike.
//
// It may import environ, and no Kafka client.
package connection
