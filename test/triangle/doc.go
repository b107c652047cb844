// Package triangle holds the integration tests of the triangle command, which they run
// as real processes: the same output through every disturbance, retention, the monitors
// and the demo. Its benchmarks measure the delays and the catch-up time.
package triangle
