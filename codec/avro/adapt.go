package avro

import (
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/headwater/headwater/internal/format/avrowire"
)

// forWriting has the library write a Go int in full, where it would cut it to 32 bits.
// An int and a long are written alike, and the check of the result finds one too large.
func forWriting(s *avrowire.Schema, t reflect.Type) *avrowire.Schema {
	if s.Kind == avrowire.Int && t.Kind() == reflect.Int {
		return &avrowire.Schema{Kind: avrowire.Long}
	}
	return nanosAsNumber(s, t)
}

// forReading keeps from the library the pairs that it misreads.
func forReading(s *avrowire.Schema, t reflect.Type) *avrowire.Schema {
	switch limits, narrow := rangeOf(s, t); {
	case s.Kind == avrowire.Union && t.Kind() == reflect.Struct && s.Optional() != nil:
		// It would write a pointer over the struct. This way only a null is undecodable.
		return forReading(s.Optional(), t)
	case s.Kind == avrowire.Union && t.Kind() == reflect.Struct:
		return &avrowire.Schema{Kind: avrowire.Record, Name: "a struct that is not taken by pointer"}
	case s.Logical == avrowire.Decimal && t.ConvertibleTo(reflect.TypeFor[big.Rat]()):
		// Likewise, and this is what a *big.Rat for an optional decimal comes to.
		return &avrowire.Schema{Kind: avrowire.String, Logical: avrowire.DecimalText}
	case narrow:
		s = new(*s)
		s.Range = &limits
		return s
	}
	return nanosAsNumber(s, t)
}

// rangeOf returns the numbers that t can hold, if they are fewer than the schema allows.
func rangeOf(s *avrowire.Schema, t reflect.Type) (_ avrowire.Range, narrow bool) {
	r := avrowire.Range{Of: t.String()}
	switch k := t.Kind(); {
	case s.Kind != avrowire.Int && s.Kind != avrowire.Long:
	case k == reflect.Int8 || k == reflect.Int16:
		r.Min, r.Max = -1<<(t.Bits()-1), 1<<(t.Bits()-1)-1
	case k == reflect.Uint8 || k == reflect.Uint16 || k == reflect.Uint32:
		r.Max = 1<<t.Bits() - 1
	case k == reflect.Int64 && s.Logical == "time-micros":
		r.Min, r.Max = math.MinInt64/int64(time.Microsecond), math.MaxInt64/int64(time.Microsecond)
	}
	return r, r.Max > 0
}

// nanosAsNumber keeps a timestamp in nanoseconds an int64 unless a time is asked for, which
// programs that take it as any or as a time.Duration rely on.
func nanosAsNumber(s *avrowire.Schema, t reflect.Type) *avrowire.Schema {
	if isNanos(s) && t.Kind() != reflect.Struct {
		return &avrowire.Schema{Kind: avrowire.Long}
	}
	return s
}
