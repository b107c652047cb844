package connect

import (
	"encoding/json"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/headwater/headwater/codec/javatime"
	"github.com/headwater/headwater/internal/format/connectdata"
	"github.com/headwater/headwater/internal/format/jsonvalue"
)

// plainOf returns the plain value that fills a Go value like v, whatever its tags.
func plainOf(v reflect.Value) (_ any, err error) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || !v.CanInterface() {
		return nil, nil
	}
	value := v.Interface()
	switch typed := value.(type) {
	case interface{ plain() (any, error) }:
		return typed.plain()
	case string:
		if utf8.ValidString(typed) {
			return typed, nil
		}
	case time.Time:
		value = typed.UTC()
	case time.Duration:
		value = javatime.Duration{Duration: typed}
	case decimal.Decimal:
		return json.Number(typed.String()), nil
	case decimal.NullDecimal:
		if typed.Valid {
			return json.Number(typed.Decimal.String()), nil
		}
	}
	if fields := jsonvalue.Fields(v.Type()); len(fields) > 0 {
		columns := connectdata.Object{}
		for i := 0; i < len(fields) && err == nil; i++ {
			// Behind a nil pointer, the column is null.
			field, _ := v.FieldByIndexErr(fields[i].Index)
			columns[fields[i].Member], err = plainOf(field)
		}
		return columns, err
	} else if v.Kind() == reflect.Slice && !v.IsNil() && v.Type().Elem().Kind() != reflect.Uint8 && !jsonvalue.DecodesItself(v.Type()) {
		items := make([]any, v.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = plainOf(v.Index(i))
		}
		return items, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return connectdata.Parse(data)
}
