// Boat records a sailing boat's instruments and learns its polar. See handlers/boat/README.md.
//
//	boat read SOURCE   send a log's or a feed's readings to Kafka
//	boat serve         store them in InfluxDB, and build and serve the polar
//	boat simulate      print a generated log
//	boat demo [LOG]    all of it, on a broker of its own
//
// The command only parses flags: the service is in handlers/boat.
package main
