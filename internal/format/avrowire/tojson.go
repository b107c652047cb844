package avrowire

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// ToJSON writes data as people expect JSON, which [FromJSON] reads. A decimal is a number,
// a time is ISO 8601, and bytes are base64. A union is its value, in an object that names
// the branch if there are several besides null.
func ToJSON(schema *Schema, data []byte) ([]byte, error) {
	if err := Check(schema, data); err != nil {
		return nil, err
	}
	w := walk(data)
	out := w.json(nil, schema)
	return out, w.err
}

func (w *walker) json(out []byte, s *Schema) []byte {
	if s.Logical == Decimal {
		return append(out, new(big.Rat).SetFrac(w.unscaled(s), pow10(s.Scale)).FloatString(s.Scale)...)
	}
	switch s.Kind {
	case Boolean:
		return strconv.AppendBool(out, w.take(1)[0] == 1)
	case Int, Long:
		return appendWhole(out, s, w.long())
	case Float, Double:
		return appendReal(out, s.Kind, w.float(s.Kind))
	case String:
		return appendString(out, string(w.bytes(s)))
	case Bytes, Fixed:
		return appendString(out, base64.StdEncoding.EncodeToString(w.bytes(s)))
	case Enum:
		return appendString(out, s.Symbols[w.long()])
	case Record:
		out = append(out, '{')
		for _, field := range s.Fields {
			out = w.json(appendKey(out, field.Name), field.Schema)
		}
		return append(out, '}')
	case Array, Map:
		return w.collectionJSON(out, s)
	case Union:
		branch := s.Branches[w.long()]
		if branch.Kind == Null || s.Optional() != nil || len(s.Branches) == 1 {
			return w.json(out, branch)
		}
		return append(w.json(appendKey(append(out, '{'), branch.String()), branch), '}')
	}
	return append(out, "null"...)
}

func (w *walker) collectionJSON(out []byte, s *Schema) []byte {
	brackets := "[]"
	if s.Kind == Map {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for count := w.nextBlock(); count != 0; count = w.nextBlock() {
		for range count {
			if s.Kind == Map {
				out = appendKey(out, string(w.take(w.long())))
			} else {
				out = appendComma(out)
			}
			out = w.json(out, s.Items)
		}
	}
	return append(out, brackets[1])
}

func appendComma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

func appendKey(out []byte, name string) []byte {
	return append(appendString(appendComma(out), name), ':')
}

func appendString(out []byte, s string) []byte {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes, and a Builder cannot fail.
	return append(out, strings.TrimSuffix(quoted.String(), "\n")...)
}

// appendWhole keeps a time as its count if its text would not read back.
func appendWhole(out []byte, s *Schema, n int64) []byte {
	if c, timed := clocks[s.Logical]; timed {
		text := c.time(n).Format(c.layout)
		if back, err := c.count(text); err == nil && back == n {
			return appendString(out, text)
		}
	}
	return strconv.AppendInt(out, n, 10)
}

func (c clock) time(count int64) time.Time {
	if c.unit > time.Second {
		return time.Unix(count*int64(c.unit/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / c.unit)
	return time.Unix(count/perSecond, count%perSecond*int64(c.unit)).UTC()
}

func appendReal(out []byte, kind Kind, n float64) []byte {
	switch {
	case math.IsNaN(n):
		return append(out, `"NaN"`...)
	case math.IsInf(n, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(n, -1):
		return append(out, `"-Infinity"`...)
	}
	return strconv.AppendFloat(out, n, 'g', -1, floatBits(kind))
}

func floatBits(kind Kind) int {
	if kind == Float {
		return 32
	}
	return 64
}
