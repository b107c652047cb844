// Package boat records a sailing boat's instruments. README.md is its manual.
//
// It owns the records, their topics and the true-wind arithmetic. The packages
// below it follow the way of a reading:
//
//	nmea       lines and sentences
//	reader     a log or a feed, dated and sent to Kafka
//	influx     Kafka to InfluxDB
//	polar      Kafka to the boat's polar
//	simulator  a generated log
//
// They all import only Headwater's public packages.
package boat
