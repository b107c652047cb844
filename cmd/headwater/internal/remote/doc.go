// Package remote owns the tool's connection to a cluster, made from a service's
// own settings, and the reading of topics and groups through it.
//
// Its methods take and return names as a service declares them, without
// KAFKA_PREFIX. It may import comparison, connection, environ, inspect, letters, wire and plan.
package remote
