// Package registry is the app's one client of a Confluent Schema Registry, and the
// framing that refers to its schemas. It knows no schema language.
//
// It may import topology and codec. Only the formats that need it, and the command
// line, import it.
package registry
