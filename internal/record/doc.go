// Package record holds the plain types that every stage passes around: records
// coming in, records going out, and the topics they belong to.
//
// It imports only the standard library.
package record
