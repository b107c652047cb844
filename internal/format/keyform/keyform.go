// Package keyform tells from a key's bytes how it was probably encoded.
//
// It may import jsonobject.
package keyform

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"unicode/utf8"

	"github.com/headwater/headwater/internal/format/jsonobject"
)

// Form is a way to encode keys.
type Form struct {
	// Name completes "the keys are".
	Name string
	// Format names those that read such keys.
	Format string
	// opaque is set if its bytes are not text.
	opaque bool
}

// The forms that have no variants.
var (
	Text   = Form{"text", "codec.Text", false}
	Binary = Form{"binary", "the format of their writer", true}
)

// Of returns a key's form.
func Of(key []byte) Form {
	switch {
	case len(key) > 1 && (key[0] == '{' || key[0] == '"') && json.Valid(key):
		return ofJSON(key)
	case utf8.Valid(key) && !bytes.ContainsFunc(key, func(r rune) bool { return r < ' ' && r != '\t' }):
		return Text
	case key[0] == 0 && (len(key) == 4 || len(key) == 8):
		return Form{fmt.Sprintf("numbers of %d bytes", len(key)), "codec.BigEndian", true}
	case len(key) > 5 && len(key) != 16 && key[0] == 0 && key[1] == 0:
		return Form{fmt.Sprint("framed with the schema id ", binary.BigEndian.Uint32(key[1:])), "a Registered format or connect.Format", true}
	}
	return Binary
}

func ofJSON(key []byte) Form {
	if key[0] == '"' {
		return Form{"JSON strings", "codec.JSON", false}
	}
	var names []string
	var schema []byte
	_ = jsonobject.Members(key, func(name, value []byte) {
		if names = append(names, string(name)); string(name) == "schema" {
			schema = value
		}
	})
	if len(names) == 2 && schema != nil {
		return Form{fmt.Sprintf("in Kafka Connect's wrapper, with a schema whose checksum is %08x", crc32.ChecksumIEEE(schema)), "connect.Format", false}
	}
	spacing := ""
	if compact := new(bytes.Buffer); json.Compact(compact, key) == nil && compact.Len() < len(key) {
		spacing = " and spaces"
	}
	return Form{fmt.Sprintf("JSON objects with the members %.40q%s", names[:min(len(names), 8)], spacing), "codec.JSON or connect.Format", false}
}

// MayMeet reports whether keys of two forms can have the same writer. Binary ones look like
// a number or a frame by chance.
func MayMeet(a, b Form) bool {
	return a == b || (a == Binary || b == Binary) && a.opaque && b.opaque
}
