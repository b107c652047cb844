package kongo

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
)

// Kilograms is an exact, immutable weight, so no total overflows or rounds.
// The zero value is a weight that was not given, and counts as 0.
type Kilograms struct {
	// small is the weight, unless exact is set. It leaves a bit spare, so that the sum
	// of two cannot overflow.
	small int64
	exact *big.Rat
	given bool
}

// Kg returns a whole number of kilograms.
func Kg(n int64) Kilograms {
	if n <= -1<<62 || n >= 1<<62 {
		return exactly(new(big.Rat).SetInt64(n))
	}
	return Kilograms{small: n, given: true}
}

func exactly(r *big.Rat) Kilograms { return Kilograms{exact: r, given: true} }

// Plus returns the sum.
func (k Kilograms) Plus(other Kilograms) Kilograms {
	if k.exact == nil && other.exact == nil {
		return Kg(k.small + other.small)
	}
	return exactly(new(big.Rat).Add(k.rat(), other.rat()))
}

// Minus returns the difference.
func (k Kilograms) Minus(other Kilograms) Kilograms {
	if k.exact == nil && other.exact == nil {
		return Kg(k.small - other.small)
	}
	return exactly(new(big.Rat).Sub(k.rat(), other.rat()))
}

// Above reports whether k is more than limit.
func (k Kilograms) Above(limit Kilograms) bool {
	if k.exact == nil && limit.exact == nil {
		return k.small > limit.small
	}
	return k.rat().Cmp(limit.rat()) > 0
}

// IsZero reports whether the weight was not given. A given 0 is not zero.
func (k Kilograms) IsZero() bool { return !k.given }

// String returns the number in plain decimal notation.
func (k Kilograms) String() string {
	if k.exact == nil {
		return strconv.FormatInt(k.small, 10)
	}
	decimals, _ := k.exact.FloatPrec()
	return k.exact.FloatString(decimals)
}

// number is empty for a weight that was not given.
func (k Kilograms) number() json.Number {
	if k.IsZero() {
		return ""
	}
	return json.Number(k.String())
}

// kilograms is the inverse of [Kilograms.number].
func kilograms(n json.Number) Kilograms {
	if n == "" {
		return Kilograms{}
	} else if whole, err := n.Int64(); err == nil {
		return Kg(whole)
	}
	exact, _ := new(big.Rat).SetString(string(n))
	return exactly(exact)
}

// MarshalJSON writes a JSON number.
func (k Kilograms) MarshalJSON() ([]byte, error) { return []byte(k.String()), nil }

// jsonNumber bounds the exponent, since 1e999999 is a million digits in eight bytes.
var jsonNumber = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?0*\d{1,3})?$`)

// UnmarshalJSON reads a JSON number in any notation: 40, 40.0 and 4e1 are equal.
func (k *Kilograms) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if n, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		*k = Kg(n)
		return nil
	}
	if jsonNumber.Match(data) {
		if exact, ok := new(big.Rat).SetString(string(data)); ok {
			*k = exactly(exact)
			return nil
		}
	}
	return fmt.Errorf("%.40s is not a number of kilograms", data)
}

func (k Kilograms) rat() *big.Rat {
	if k.exact == nil {
		return new(big.Rat).SetInt64(k.small)
	}
	return k.exact
}

func (k Kilograms) whole() bool { return k.exact == nil || k.exact.IsInt() }

// heaviest keeps a location's total, which every load there rewrites, short.
var heaviest = exactly(new(big.Rat).SetFloat64(math.MaxFloat64))

func (k Kilograms) validate(field string) error {
	switch {
	case k.IsZero():
		return missing(field)
	case Kg(0).Above(k):
		return fmt.Errorf("%s %.40s is negative", field, k)
	case k.exact != nil && k.Above(heaviest):
		return fmt.Errorf("%s is beyond the range of a 64-bit float", field)
	}
	return nil
}
