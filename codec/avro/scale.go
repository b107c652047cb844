package avro

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"

	"github.com/headwater/headwater/internal/format/avrowire"
)

var ratType = reflect.TypeFor[big.Rat]()

func hasDecimal(s *avrowire.Schema, seen map[*avrowire.Schema]bool) bool {
	if s == nil || seen[s] {
		return false
	}
	seen[s] = true
	return s.Logical == avrowire.Decimal || hasDecimal(s.Items, seen) ||
		slices.ContainsFunc(s.Branches, func(b *avrowire.Schema) bool { return hasDecimal(b, seen) }) ||
		slices.ContainsFunc(s.Fields, func(f avrowire.Field) bool { return hasDecimal(f.Schema, seen) })
}

// checkScales refuses a value with a decimal that the library has rounded to write it.
func checkScales(s *avrowire.Schema, v reflect.Value) error {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch {
	case !v.IsValid():
	case s.Kind == avrowire.Union:
		return checkBranches(s, v)
	case s.Logical == avrowire.Decimal && v.Kind() == reflect.Struct && v.CanConvert(ratType):
		number, _ := reflect.TypeAssert[big.Rat](v.Convert(ratType))
		if places, exact := number.FloatPrec(); !exact || places > s.Scale {
			return fmt.Errorf("the decimal %.50s does not fit a scale of %d; round it first", number.FloatString(max(places, s.Scale+1)), s.Scale)
		}
	case s.Kind == avrowire.Record:
		for _, f := range s.Fields {
			if err := checkScales(f.Schema, fieldValue(v, f)); err != nil {
				return fmt.Errorf("field %s: %w", f.Name, err)
			}
		}
	case s.Kind == avrowire.Array && v.Kind() == reflect.Slice, s.Kind == avrowire.Map && v.Kind() == reflect.Map:
		for _, item := range v.Seq2() {
			if err := checkScales(s.Items, item); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkBranches takes a union's value as it is, or in a map under the name of its branch.
func checkBranches(union *avrowire.Schema, v reflect.Value) error {
	named := func(name string) reflect.Value { return fieldValue(v, avrowire.Field{Name: name}) }
	for _, branch := range union.Branches {
		for _, name := range []string{branch.String(), branch.String() + "." + branch.Logical} {
			if v.Kind() == reflect.Map && v.Len() == 1 && named(name).IsValid() {
				return checkScales(branch, named(name))
			}
		}
	}
	for _, branch := range union.Branches {
		if err := checkScales(branch, v); err != nil {
			return err
		}
	}
	return nil
}

// fieldValue returns that of a struct or a map for a record's field, or the zero Value.
func fieldValue(v reflect.Value, field avrowire.Field) (value reflect.Value) {
	if v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String {
		return v.MapIndex(reflect.ValueOf(field.Name).Convert(v.Type().Key()))
	} else if f, found := structField(v.Type(), field); found {
		value, _ = v.FieldByIndexErr(f.Index)
	}
	return value
}
