package changelog

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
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
	b := make([]byte, 0, len(version1)+len(k.Store)+len(k.Record)+len(k.Field)+len("/999:/"))
	b = append(append(append(b, version1...), k.Store...), '/')
	b = append(strconv.AppendInt(b, int64(len(k.Record)), 10), ':')
	return append(append(append(b, k.Record...), '/'), k.Field...)
}

// AllKeys starts the keys of all entries.
const AllKeys = version1

// Prefix starts the keys of all entries of a store.
func Prefix(store string) string { return version1 + store + "/" }

// After is the lowest key above all those with a prefix, which ends in a slash.
func After(prefix string) string { return prefix[:len(prefix)-1] + "0" }

// CompactWithin is how long a changelog may keep a value that has been replaced or erased. Without a bound, a quiet one keeps it for ever.
const CompactWithin = 3 * 24 * time.Hour

// Internal starts the name of a store that is the framework's, as no user's can.
const Internal = "@"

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

// FormatField writes a map's key, which is an integer or a string. It goes by K's
// kind, never by its methods, which may be lossy.
func FormatField[K comparable](k K) string {
	switch v := reflect.ValueOf(k); {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	default:
		return v.String()
	}
}

// ParseField is the inverse of [FormatField].
func ParseField[K comparable](field string) (k K, err error) {
	switch v := reflect.ValueOf(&k).Elem(); {
	case v.Kind() == reflect.String:
		v.SetString(field)
	case v.CanInt():
		var n int64
		n, err = strconv.ParseInt(field, 10, v.Type().Bits())
		v.SetInt(n)
	default:
		var n uint64
		n, err = strconv.ParseUint(field, 10, v.Type().Bits())
		v.SetUint(n)
	}
	if err != nil {
		err = fmt.Errorf("map key: %w", err)
	}
	return k, err
}
