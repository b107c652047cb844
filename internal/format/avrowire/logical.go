package avrowire

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"time"
)

// Logical types with a meaning beyond their name.
const (
	Decimal = "decimal"
	// DecimalText is on no parsed schema. On a reader's string it asks for a decimal's digits.
	DecimalText = "decimal as text"
)

// maxScale bounds the powers of ten that a schema can ask for.
const maxScale = 1000

// clock is a logical type that counts units of time.
type clock struct {
	kind Kind
	unit time.Duration
	// layout is how a count from 1970 is written. Clocks that share it measure the same thing.
	layout string
}

const (
	localLayout = "2006-01-02T15:04:05.999999999"
	timeLayout  = "15:04:05.999999999"
)

var clocks = map[string]clock{
	"date":                   {Int, 24 * time.Hour, time.DateOnly},
	"time-millis":            {Int, time.Millisecond, timeLayout},
	"time-micros":            {Long, time.Microsecond, timeLayout},
	"timestamp-millis":       {Long, time.Millisecond, time.RFC3339Nano},
	"timestamp-micros":       {Long, time.Microsecond, time.RFC3339Nano},
	"timestamp-nanos":        {Long, time.Nanosecond, time.RFC3339Nano},
	"local-timestamp-millis": {Long, time.Millisecond, localLayout},
	"local-timestamp-micros": {Long, time.Microsecond, localLayout},
	"local-timestamp-nanos":  {Long, time.Nanosecond, localLayout},
}

// annotate takes the logical type, unless it is a known one on the wrong kind, which
// the specification says to ignore. A decimal's scale counts whatever its precision.
func (s *Schema) annotate(o object) {
	logical := text(o["logicalType"])
	if c, known := clocks[logical]; known && c.kind != s.Kind || logical == Decimal && s.Kind != Bytes && s.Kind != Fixed || logical == DecimalText {
		return
	}
	if s.Logical = logical; logical != Decimal {
		return
	}
	if s.Precision = count(o["precision"]); o["scale"] != nil {
		s.Scale = count(o["scale"])
	}
	if s.Scale < 0 || s.Scale > maxScale {
		s.Logical, s.Scale = fmt.Sprintf("decimal of scale %.20v", o["scale"]), 0
	}
}

// convert returns the step between two types whose meanings differ, or nil if the bytes
// mean the same. A reader that names a logical type is believed where the writer names
// none, and one that names none gets the writer's number or bytes.
func convert(from, to *Schema) step {
	fromClock, toClock := clocks[from.Logical], clocks[to.Logical]
	switch {
	case from.Logical == Decimal && to.Logical == DecimalText:
		return func(w *walker, out []byte) []byte {
			return appendText(out, fmt.Sprintf("%ve-%d", w.unscaled(from), from.Scale))
		}
	case from.Logical == Decimal && to.Logical == Decimal && from.Scale != to.Scale:
		return rescale(from, to)
	case from.Logical == Decimal && to.Kind == String, from.Kind == String && to.Logical == Decimal:
		return mismatch("%s cannot be read as %s", from.meaning(), to.meaning())
	case from.Logical == to.Logical, from.Logical == "", to.Logical == "", from.Kind == String && to.Kind == String:
		return nil
	case fromClock.layout != "" && fromClock.layout == toClock.layout:
		return recount(from, to)
	}
	return mismatch("%s cannot be read as %s", from.meaning(), to.meaning())
}

func (s *Schema) meaning() string {
	if s.Logical == "" {
		return s.String()
	}
	return s.Logical
}

func recount(from, to *Schema) step {
	fromUnit, toUnit := int64(clocks[from.Logical].unit), int64(clocks[to.Logical].unit)
	times, by := max(fromUnit/toUnit, 1), max(toUnit/fromUnit, 1)
	return func(w *walker, out []byte) []byte {
		n := w.long()
		if n%by != 0 || n > math.MaxInt64/times || n < math.MinInt64/times {
			w.fail(fmt.Errorf("the %s %d cannot be read exactly as %s", from.Logical, n, to.Logical))
		}
		return binary.AppendVarint(out, n*times/by)
	}
}

func rescale(from, to *Schema) step {
	return func(w *walker, out []byte) []byte {
		out, err := appendDecimal(out, to, new(big.Rat).SetFrac(w.unscaled(from), pow10(from.Scale)))
		w.fail(err)
		return out
	}
}

func pow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// maxDecimalBytes bounds the arithmetic that one value can ask for.
const maxDecimalBytes = 1024

// unscaled reads a decimal's digits, which are in two's complement.
func (w *walker) unscaled(s *Schema) *big.Int {
	data := w.bytes(s)
	if len(data) > maxDecimalBytes {
		w.fail(fmt.Errorf("a decimal is longer than the limit of %d bytes", maxDecimalBytes))
		return new(big.Int)
	}
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, modulus(len(data)))
	}
	return n
}

func modulus(bytes int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), 8*uint(bytes)) }

// appendDecimal refuses a number that it would have to round or to cut.
func appendDecimal(out []byte, s *Schema, number *big.Rat) ([]byte, error) {
	scaled := new(big.Rat).Mul(number, new(big.Rat).SetInt(pow10(s.Scale)))
	if !scaled.IsInt() {
		return out, fmt.Errorf("the decimal %.50s does not fit a scale of %d", digits(number), s.Scale)
	}
	n := scaled.Num()
	size := n.BitLen()/8 + 1
	if n.Sign() < 0 {
		size = new(big.Int).Not(n).BitLen()/8 + 1
	}
	if s.Kind == Bytes {
		out = binary.AppendVarint(out, int64(size))
	} else if size > s.Size || s.Size > maxDecimalBytes {
		return out, fmt.Errorf("the decimal %.50s does not fit %d bytes at a scale of %d", digits(number), s.Size, s.Scale)
	} else {
		size = s.Size
	}
	return append(out, n.Mod(n, modulus(size)).FillBytes(make([]byte, size))...), nil
}

func digits(number *big.Rat) string {
	places, _ := number.FloatPrec()
	return number.FloatString(places)
}

// IsTime reports whether the logical type is a date, a time of day or a timestamp.
func (s *Schema) IsTime() bool { return clocks[s.Logical].unit != 0 }
