// Package boat tests the boat command as a user runs it, against a broker and a
// real InfluxDB.
//
// Tests that need influxd skip where it is missing, unless CI is true. Those on
// recorded logs skip unless the logs lie beside the repository.
package boat
