package jsonvalue

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
)

// hasUntyped reports whether JSON can reach an interface within t.
func hasUntyped(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || DecodesItself(t) {
		return false
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasUntyped(t.Elem(), seen)
	}
	return slices.ContainsFunc(Fields(t), func(f Field) bool { return hasUntyped(f.Type, seen) })
}

// hasLongNumber reports whether there may be a number of more digits than a float64 always keeps.
func hasLongNumber(data []byte) bool {
	const kept = 15
	run := 0
	for _, c := range data {
		if c-'0' > 9 && c != '.' {
			run = 0
		} else if run++; run > kept {
			return true
		}
	}
	return false
}

// decodeExactly leaves a json.Number in an interface where a float64 would be another number.
func decodeExactly(data []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(target); err != nil {
		return err
	}
	narrow(reflect.ValueOf(target))
	return nil
}

// narrow replaces each json.Number in an interface that a float64 can stand for.
func narrow(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if n, isNumber := v.Interface().(json.Number); !isNumber {
			narrow(v.Elem())
		} else if f, exact := floatOf(string(n)); exact && v.CanSet() {
			v.Set(reflect.ValueOf(f))
		}
	case reflect.Pointer:
		narrow(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			narrow(v.Index(i))
		}
	case reflect.Map:
		item := reflect.New(v.Type().Elem()).Elem()
		for key, value := range v.Seq2() {
			item.Set(value)
			narrow(item)
			v.SetMapIndex(key, item)
		}
	case reflect.Struct:
		for _, f := range Fields(v.Type()) {
			if field, err := v.FieldByIndexErr(f.Index); err == nil {
				narrow(field)
			}
		}
	}
}

func floatOf(number string) (f float64, exact bool) {
	f, err := strconv.ParseFloat(number, 64)
	if !strings.ContainsAny(number, ".eE") {
		const contiguous = 1 << 53
		return f, err == nil && -contiguous < f && f < contiguous
	}
	return f, err == nil && digitsOf(number) == digitsOf(strconv.FormatFloat(f, 'e', -1, 64))
}

// digitsOf returns the significant ones.
func digitsOf(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
