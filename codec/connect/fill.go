package connect

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/format/connectdata"
	"github.com/headwater/headwater/internal/format/jsonvalue"
)

// filler sets Go values from plain ones.
type filler struct {
	// partial allows columns to be left out, and unknown then lists them.
	partial bool
	unknown []string
	// madeUp is set if a null or a zero may stand for a column that was left out.
	madeUp bool
}

// fill takes an addressable zero value, and the connect tag of its field.
func (f *filler) fill(v reflect.Value, value any, tag string) error {
	if m, ok := v.Addr().Interface().(maybe); ok {
		return f.fill(m.know(), value, tag)
	} else if value == nil {
		return nil
	}
	t := v.Type()
	text, isText := value.(string)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		return f.fill(v.Elem(), value, tag)
	case isText && t == rawType && json.Valid([]byte(text)):
		v.SetBytes([]byte(text))
		return nil
	case kind == reflect.Interface && connectdata.Incomplete(value):
		return errLeftOut
	case jsonvalue.DecodesItself(t) || kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice || kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return fillScalar(v, value, tag)
	case isText:
		// A column of JSON, or a document of MongoDB, comes as its text.
		return decodeJSON([]byte(text), v)
	}
	return f.fillParts(v, value, tag)
}

var rawType = reflect.TypeFor[json.RawMessage]()

func (f *filler) fillParts(v reflect.Value, value any, tag string) error {
	t := v.Type()
	items, isList := value.([]any)
	columns, isObject := value.(connectdata.Object)
	switch {
	case isList && t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i, item := range items {
			if err := f.fill(v.Index(i), item, tag); err != nil {
				return err
			}
		}
		return nil
	case isObject && t.Kind() == reflect.Struct:
		return f.fillStruct(v, columns)
	case isObject && t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		v.Set(reflect.MakeMap(t))
		for _, name := range slices.Sorted(maps.Keys(columns)) {
			item := reflect.New(t.Elem()).Elem()
			if known, err := f.fillColumn(item, name, columns[name], tag); err != nil {
				return err
			} else if known {
				v.SetMapIndex(reflect.ValueOf(name).Convert(t.Key()), item)
			}
		}
		return nil
	}
	return decodeJSON(connectdata.Marshal(value), v)
}

// fillStruct refuses a field without a column, since a connector writes even the null ones.
func (f *filler) fillStruct(v reflect.Value, columns connectdata.Object) error {
	fields, filled := jsonvalue.Fields(v.Type()), false
	for _, field := range fields {
		target, err := fieldOf(v, field.Index)
		if err != nil {
			return err
		}
		column, found := columnFor(columns, field.Member)
		_, isMaybe := target.Addr().Interface().(maybe)
		switch filled = filled || found; {
		case found:
			_, err = f.fillColumn(target, field.Member, column, field.Tag.Get("connect"))
		case f.partial:
			f.unknown = append(f.unknown, field.Member)
		case !isMaybe && !field.Optional && target.Kind() != reflect.Pointer:
			err = noColumn(columns, field.Member)
		}
		if err != nil {
			return err
		}
	}
	if !filled && !f.partial && len(fields) > 0 {
		return noColumn(columns, fields[0].Member)
	}
	return nil
}

var errLeftOut = errors.New("the connector has left a column out; declare its field as a connect.Maybe, or give the database's table REPLICA IDENTITY FULL")

func (f *filler) fillColumn(v reflect.Value, name string, column any, tag string) (known bool, err error) {
	_, isMaybe := v.Addr().Interface().(maybe)
	switch {
	case !connectdata.LeftOut(column) && (!f.madeUp || !isZero(column)):
		known, err = true, new(filler).fill(v, column, tag)
	case f.partial:
		f.unknown = append(f.unknown, name)
	case !isMaybe:
		err = errLeftOut
	}
	if err != nil {
		return false, fmt.Errorf("column %.60s: %w", name, err)
	}
	return known, nil
}

// isZero reports whether a column has what Debezium gives one that cannot be null.
func isZero(column any) bool {
	switch column := column.(type) {
	case json.Number:
		return strings.Trim(string(column), "0.") == ""
	case string:
		return slices.Contains([]string{"", "AA==", "1970-01-01", "1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z", "00:00:00", "PT0S"}, column)
	case []any:
		return len(column) == 0
	}
	return column == nil || column == false
}

func columnFor(columns connectdata.Object, name string) (column any, found bool) {
	if column, found = columns[name]; found {
		return column, true
	}
	for _, other := range slices.Sorted(maps.Keys(columns)) {
		if strings.EqualFold(other, name) {
			return columns[other], true
		}
	}
	return nil, false
}

func noColumn(columns connectdata.Object, name string) error {
	names := slices.Sorted(maps.Keys(columns))
	if i := slices.IndexFunc(names, func(other string) bool { return jsonvalue.Squashed(other) == jsonvalue.Squashed(name) }); i >= 0 {
		return fmt.Errorf("the column %.60q is spelled %q in the struct, so correct its json tag", names[i], name)
	}
	return fmt.Errorf("there is no column %q among %.40q; if some rows lack it, declare its field as a pointer or a connect.Maybe", name, names[:min(len(names), 20)])
}

// fieldOf makes the embedded structs on the way.
func fieldOf(v reflect.Value, index []int) (reflect.Value, error) {
	for _, i := range index {
		if v.Kind() == reflect.Pointer && v.IsNil() && v.CanSet() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if v = reflect.Indirect(v); v.IsValid() {
			v = v.Field(i)
		}
	}
	if !v.CanSet() {
		return v, errors.New("an embedded struct cannot be set, so export its type")
	}
	return v, nil
}

func decodeJSON(data []byte, v reflect.Value) error {
	if string(data) == "null" {
		return nil
	}
	return jsonvalue.For(v.Addr().Type()).Decode(data, v.Addr().Interface())
}
