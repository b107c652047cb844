// Package simulator generates the NMEA 0183 log of a sail that never happened.
//
// It owns the imagined boat and its weather. Of this project it imports only
// package nmea, so that its wind arithmetic is a check on package boat's.
package simulator
