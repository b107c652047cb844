package connect

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/headwater/headwater/codec/javatime"
	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/format/connectdata"
)

var units = map[string]time.Duration{
	"days": 24 * time.Hour, "seconds": time.Second, "millis": time.Millisecond, "micros": time.Microsecond, "nanos": time.Nanosecond,
}

// checkTags finds a mistake in a connect tag at start-up.
func checkTags(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkTags(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			tag := f.Tag.Get("connect")
			scale, scaled := strings.CutPrefix(tag, "scale=")
			if _, err := strconv.Atoi(scale); tag != "" && units[tag] == 0 && (!scaled || err != nil) {
				return fmt.Errorf("field %s of %v: unknown tag connect:%q; use scale=N, days, seconds, millis, micros or nanos", f.Name, t, tag)
			} else if err := checkTags(f.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func fillScalar(v reflect.Value, value any, tag string) (err error) {
	if scale, scaled := strings.CutPrefix(tag, "scale="); scaled {
		if unscaled, ok := value.(string); ok {
			if value, err = connectdata.Decimal(unscaled, scale); err != nil {
				return err
			}
		}
	}
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target, err = timeOf(value, tag)
		return err
	case *time.Duration:
		*target, err = durationOf(value, tag)
		return err
	case *decimal.Decimal:
		*target, err = decimalOf(value)
		return err
	case *decimal.NullDecimal:
		target.Decimal, err = decimalOf(value)
		target.Valid = true
		return err
	case *string:
		if number, ok := value.(json.Number); ok {
			value = string(number)
		}
	case *bool:
		// MySQL's booleans are numbers.
		if value == json.Number("0") || value == json.Number("1") {
			value = value == json.Number("1")
		}
	}
	return decodeJSON(connectdata.Marshal(value), v)
}

func decimalOf(value any) (_ decimal.Decimal, err error) {
	if scaled, ok := value.(connectdata.Object); ok {
		if value, err = connectdata.VariableDecimal(scaled); err != nil {
			return decimal.Zero, err
		}
	}
	number, err := decimal.NewFromString(fmt.Sprint(value))
	if err != nil {
		return number, fmt.Errorf(`%.40q is no decimal; if it is base64 and the record has no schema, give the field a tag such as connect:"scale=2"`, fmt.Sprint(value))
	}
	return number, nil
}

func countOf(number json.Number, tag string) (n int64, unit time.Duration, err error) {
	if unit = units[tag]; unit == 0 {
		return 0, 0, fmt.Errorf(`the record does not say what %.40s counts; give the field a tag such as connect:"micros", "millis" or "days"`, number)
	}
	n, err = number.Int64()
	return n, unit, err
}

func timeOf(value any, tag string) (time.Time, error) {
	if number, ok := value.(json.Number); ok {
		n, unit, err := countOf(number, tag)
		if err != nil {
			return time.Time{}, err
		}
		t := connectdata.Since1970(n, unit)
		if t.Year() < 1 || t.Year() > 9999 {
			return t, fmt.Errorf("%d %s is not within the years 1 to 9999, so it probably counts a smaller unit than its tag says", n, tag)
		} else if clock.CheckUnit("", t) != nil && t.Unix()%(24*60*60) != 0 {
			return t, fmt.Errorf("%d %s is in early 1970, so it probably counts a larger unit than its tag says", n, tag)
		}
		return t, nil
	}
	text := fmt.Sprint(value)
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is no date or timestamp that a time.Time can hold; a string takes it as it is", text)
}

func durationOf(value any, tag string) (time.Duration, error) {
	if number, ok := value.(json.Number); ok {
		n, unit, err := countOf(number, tag)
		if err == nil && (n > math.MaxInt64/int64(unit) || n < math.MinInt64/int64(unit)) {
			err = errors.New("it is longer than 292 years")
		}
		return time.Duration(n) * unit, err
	}
	text := fmt.Sprint(value)
	if t, err := time.Parse(time.TimeOnly, strings.TrimSuffix(text, "Z")); err == nil {
		return t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), nil
	}
	var d javatime.Duration
	err := d.UnmarshalText([]byte(text))
	return d.Duration, err
}
