// Package influx stores the boat's readings in InfluxDB 1.x, in batches.
//
// It owns the points, and what counts as an outage or a refusal. A reading always
// gives the same point, so that a retry or a replay overwrites. It imports package
// boat and Headwater's public ones.
package influx
