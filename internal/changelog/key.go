package changelog

import (
	"fmt"
	"strconv"
	"strings"
)

// Key identifies one state entry. Version 1 of its encoding is
//
//	1/<store>/<length of the record's key>:<the record's key>/<field>
//
// The entry's value is JSON, or null once it is deleted.
type Key struct {
	Store string
	// Record is the key of the records that the entry belongs to.
	Record string
	// Field is a map's key, and empty for a single value.
	Field string
}

const version1 = "1/"

// Bytes encodes the key.
func (k Key) Bytes() []byte {
	return []byte(version1 + k.Store + "/" + strconv.Itoa(len(k.Record)) + ":" + k.Record + "/" + k.Field)
}

// ParseKey is the inverse of [Key.Bytes].
func ParseKey(s string) (Key, error) {
	rest, versioned := strings.CutPrefix(s, version1)
	store, rest, _ := strings.Cut(rest, "/")
	length, rest, _ := strings.Cut(rest, ":")
	n, err := strconv.Atoi(length)
	if !versioned || err != nil || n < 0 || n >= len(rest) || rest[n] != '/' || strconv.Itoa(n) != length {
		return Key{}, fmt.Errorf("key %.100q is not in changelog format 1: another program or a newer release wrote it", s)
	}
	return Key{Store: store, Record: rest[:n], Field: rest[n+1:]}, nil
}
