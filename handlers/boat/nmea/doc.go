// Package nmea reads NMEA 0183: [Lines] splits a stream, and [Parse] checks and
// decodes one line.
//
// It owns the syntax and keeps nothing from one sentence to the next. Of this
// project it imports only package boat.
package nmea
