package nmea

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// fields are a sentence's fields, numbered from 1 after the address. The methods
// return nil for an empty or absent field, and also for a bad one, which sets err.
type fields struct {
	values []string
	err    error
}

func (f *fields) text(i int) string {
	if i >= len(f.values) {
		return ""
	}
	return strings.TrimSpace(f.values[i])
}

func (f *fields) refuse(i int, want string) {
	if f.err == nil {
		f.err = fmt.Errorf("%w: field %d of %s is %q, want %s", BadField, i, f.values[0], f.text(i), want)
	}
}

// number returns the field times unit, which must lie between low and high.
func (f *fields) number(i int, unit, low, high float64) *float64 {
	text := f.text(i)
	if text == "" {
		return nil
	}
	n, err := strconv.ParseFloat(text, 64)
	// ParseFloat also takes NaN, exponents and hexadecimal.
	if n *= unit; err != nil || strings.Trim(text, "+-.0123456789") != "" || n < low || n > high {
		f.refuse(i, fmt.Sprintf("a number from %.6g to %.6g", low/unit, high/unit))
		return nil
	}
	return new(round(n))
}

// valid reads a status. Older instruments send none.
func (f *fields) valid(i int) bool {
	status := f.text(i)
	if status != "" && status != "A" && status != "V" {
		f.refuse(i, "A or V")
	}
	return status != "V"
}

// degrees reads dddmm.mmm, and the hemisphere that follows it.
func (f *fields) degrees(i int, limit float64, positive, negative string) *float64 {
	n := f.number(i, 1, 0, limit*100)
	if n == nil {
		return nil
	}
	whole, minutes := math.Floor(*n/100), math.Mod(*n, 100)
	if minutes >= 60 {
		f.refuse(i, "fewer than 60 minutes")
	}
	switch f.text(i + 1) {
	case positive:
		return new(round(whole + minutes/60))
	case negative:
		return new(round(-whole - minutes/60))
	case "":
	default:
		f.refuse(i+1, positive+" or "+negative)
	}
	return nil
}

// round keeps a centimetre of latitude, and drops the noise of a conversion.
func round(n float64) float64 { return math.Round(n*1e7) / 1e7 }
