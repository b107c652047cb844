package jsonvalue

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/goccy/go-json"
)

// MarshalKey escapes no more than Java's Jackson does, since a key's bytes choose its partition.
func MarshalKey(key any) ([]byte, error) {
	data, err := json.Marshal(key)
	if err != nil || !bytes.Contains(data, []byte(`\u`)) {
		return data, err
	}
	out := make([]byte, 0, len(data))
	for i := 0; i < len(data); i++ {
		if data[i] != '\\' {
			out = append(out, data[i])
			continue
		} else if i++; data[i] != 'u' {
			out = append(out, '\\', data[i])
			continue
		}
		digits := data[i+1 : i+5]
		code, _ := strconv.ParseUint(string(digits), 16, 16)
		switch r := rune(code); {
		case r == '\b':
			out = append(out, `\b`...)
		case r == '\f':
			out = append(out, `\f`...)
		case r < ' ' || r == '"' || r == '\\' || !utf8.ValidRune(r):
			out = append(append(out, `\u`...), bytes.ToUpper(digits)...)
		default:
			out = utf8.AppendRune(out, r)
		}
		i += len(digits)
	}
	return out, nil
}
