// Package wire owns a record's form as a line of JSON, which tail writes and
// send reads, and the reading of send's input.
//
// It may import record.
package wire
