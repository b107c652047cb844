package avrowire

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// scalar writes a JSON value that holds no others. It never rounds a whole number, a
// decimal or a time.
func (e encoder) scalar(out []byte, s *Schema, node any) ([]byte, error) {
	switch node := node.(type) {
	case nil:
		if s.Kind == Null {
			return out, nil
		}
	case bool:
		if s.Kind == Boolean {
			return binary.Append(out, binary.LittleEndian, node)
		}
	case json.Number:
		return e.number(out, s, string(node))
	case string:
		return e.text(out, s, node)
	}
	return nil, misfit(s, node)
}

func misfit(s *Schema, node any) error {
	switch node.(type) {
	case nil:
		node = "null"
	case object:
		node = "an object"
	case []any:
		node = "a list"
	}
	return fmt.Errorf("want %s, not %.50s", s.meaning(), fmt.Sprint(node))
}

// plainNumber has an exponent small enough to work out.
var plainNumber = regexp.MustCompile(`^-?[0-9]{1,1000}(\.[0-9]{1,1000})?([eE][-+]?[0-9]{1,3})?$`)

func (e encoder) number(out []byte, s *Schema, number string) ([]byte, error) {
	if s.Kind == Float || s.Kind == Double {
		n, err := strconv.ParseFloat(number, floatBits(s.Kind))
		return appendFloat(out, s.Kind, n), err
	} else if !plainNumber.MatchString(number) {
		return nil, misfit(s, number)
	}
	exact, _ := new(big.Rat).SetString(number)
	switch {
	case s.Logical == Decimal && !e.literal:
		if s.Precision > 0 && new(big.Rat).Abs(exact).Cmp(new(big.Rat).SetFrac(pow10(min(s.Precision, 2*maxScale)), pow10(s.Scale))) >= 0 {
			return nil, fmt.Errorf("the decimal %.50s does not fit a precision of %d", number, s.Precision)
		}
		return appendDecimal(out, s, exact)
	case exact.IsInt() && exact.Num().IsInt64():
		return appendInteger(out, s, exact.Num().Int64())
	}
	return nil, misfit(s, number)
}

func appendInteger(out []byte, s *Schema, n int64) ([]byte, error) {
	if s.Kind == Long || s.Kind == Int && n >= math.MinInt32 && n <= math.MaxInt32 {
		return binary.AppendVarint(out, n), nil
	}
	return nil, misfit(s, n)
}

var nonNumbers = map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}

func (e encoder) text(out []byte, s *Schema, text string) ([]byte, error) {
	c, timed := clocks[s.Logical]
	nonNumber, isNonNumber := nonNumbers[text]
	switch {
	case s.Kind == String:
		return appendText(out, text), nil
	case s.Kind == Enum && slices.Contains(s.Symbols, text):
		return binary.AppendVarint(out, int64(slices.Index(s.Symbols, text))), nil
	case (s.Kind == Float || s.Kind == Double) && isNonNumber:
		return appendFloat(out, s.Kind, nonNumber), nil
	case s.Logical == Decimal && !e.literal:
		return e.number(out, s, text)
	case s.Kind == Bytes || s.Kind == Fixed:
		return e.bytes(out, s, text)
	case timed && !e.literal:
		n, err := c.count(text)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", misfit(s, strconv.Quote(text)), err)
		}
		return appendInteger(out, s, n)
	}
	return nil, misfit(s, strconv.Quote(text))
}

func (e encoder) bytes(out []byte, s *Schema, text string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if e.literal {
		data, err = literalBytes(s, text)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", misfit(s, strconv.Quote(text)), err)
	case s.Kind == Bytes:
		return appendText(out, data), nil
	case len(data) != s.Size:
		return nil, fmt.Errorf("want %d bytes for %s, not %d", s.Size, s, len(data))
	}
	return append(out, data...), nil
}

// literalBytes reads a default, which has a character for each byte. As in Java, that of a
// fixed is filled up with zeros, or cut.
func literalBytes(s *Schema, text string) (data []byte, err error) {
	for _, r := range text {
		if r > math.MaxUint8 {
			return nil, fmt.Errorf("%q is no byte", r)
		}
		data = append(data, byte(r))
	}
	if s.Kind == Fixed && s.Size <= maxEmptyItems {
		data = append(data, make([]byte, s.Size)...)[:s.Size]
	}
	return data, nil
}

// count is the inverse of formatting [clock.time]. It also takes a space for the T, and an
// offset without its colon.
func (c clock) count(text string) (int64, error) {
	text = strings.Replace(text, " ", "T", 1)
	t, err := time.Parse(c.layout, text)
	if err != nil && c.layout == time.RFC3339Nano {
		t, err = time.Parse(localLayout+"Z0700", text)
	}
	if err != nil {
		return 0, fmt.Errorf("write it like %s", time.Date(2026, 3, 1, 12, 30, 45, 0, time.UTC).Format(c.layout))
	} else if c.layout == timeLayout {
		t = t.AddDate(1970, 0, 0)
	}
	nanos := new(big.Int).Mul(big.NewInt(t.Unix()), big.NewInt(int64(time.Second)))
	n, rest := new(big.Int).QuoRem(nanos.Add(nanos, big.NewInt(int64(t.Nanosecond()))), big.NewInt(int64(c.unit)), new(big.Int))
	if rest.Sign() != 0 || !n.IsInt64() {
		return 0, fmt.Errorf("it is out of range, or finer than %v", c.unit)
	}
	return n.Int64(), nil
}
