package connectdata

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/shopspring/decimal"
)

// Schema is as much of Connect's as gives values their meaning. Nil gives none.
type Schema struct {
	Name       string `json:"name"`
	Parameters struct {
		Scale string `json:"scale"`
	} `json:"parameters"`
	Fields []Field `json:"fields"`
	Items  *Schema `json:"items"`
	Values *Schema `json:"values"`
}

// Field is one of a struct's.
type Field struct {
	Name string `json:"field"`
	*Schema
}

// Plain converts the parts of a value that have a logical type, in place.
func (s *Schema) Plain(value any) (_ any, err error) {
	if s == nil {
		return value, nil
	}
	switch value := value.(type) {
	case json.Number:
		if convert := counts[s.Name]; convert != nil {
			if n, err := value.Int64(); err == nil {
				return convert(n), nil
			}
		}
	case string:
		if s.Name == "org.apache.kafka.connect.data.Decimal" {
			return Decimal(value, s.Parameters.Scale)
		}
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			value[i], err = s.Items.Plain(value[i])
		}
	case Object:
		return s.object(value)
	}
	return value, err
}

func (s *Schema) object(o Object) (_ any, err error) {
	if s.Name == "io.debezium.data.VariableScaleDecimal" {
		return VariableDecimal(o)
	}
	for _, f := range s.Fields {
		if value, has := o[f.Name]; has {
			if o[f.Name], err = f.Plain(value); err != nil {
				return nil, fmt.Errorf("%.60s: %w", f.Name, err)
			}
		}
	}
	if s.Values != nil {
		for name, value := range o {
			if o[name], err = s.Values.Plain(value); err != nil {
				return nil, err
			}
		}
	}
	return o, nil
}

// The limits on a decimal bound the arithmetic that one value can ask for.
const maxScale, maxDecimalBytes = 1000, 1024

// Decimal takes the digits in base64 and two's complement.
func Decimal(unscaled, scale string) (json.Number, error) {
	places, err := strconv.Atoi(scale)
	if err != nil || places < -maxScale || places > maxScale {
		return "", fmt.Errorf("a decimal has the scale %.20q, which is no number from %d to %d", scale, -maxScale, maxScale)
	}
	data, err := base64.StdEncoding.DecodeString(unscaled)
	if err != nil || len(data) == 0 || len(data) > maxDecimalBytes {
		return "", fmt.Errorf("the decimal %.40q is not base64 of 1 to %d bytes", unscaled, maxDecimalBytes)
	}
	digits := new(big.Int).SetBytes(data)
	if data[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(data))))
	}
	return json.Number(decimal.NewFromBigInt(digits, int32(-places)).StringFixed(int32(max(places, 0)))), nil
}

// VariableDecimal takes one that carries its own scale.
func VariableDecimal(o Object) (json.Number, error) {
	unscaled, hasValue := o["value"].(string)
	scale, hasScale := o["scale"].(json.Number)
	if !hasValue || !hasScale {
		return "", errors.New("an object without a scale and a value is no decimal")
	}
	return Decimal(unscaled, string(scale))
}

const day = 24 * time.Hour

// counts are the logical types that count units of time.
var counts = map[string]func(int64) any{
	"org.apache.kafka.connect.data.Date":      instant(day, time.DateOnly),
	"org.apache.kafka.connect.data.Time":      timeOfDay(time.Millisecond),
	"org.apache.kafka.connect.data.Timestamp": instant(time.Millisecond, time.RFC3339Nano),
	"io.debezium.time.Date":                   instant(day, time.DateOnly),
	"io.debezium.time.Time":                   timeOfDay(time.Millisecond),
	"io.debezium.time.MicroTime":              timeOfDay(time.Microsecond),
	"io.debezium.time.NanoTime":               timeOfDay(time.Nanosecond),
	"io.debezium.time.Timestamp":              instant(time.Millisecond, time.RFC3339Nano),
	"io.debezium.time.MicroTimestamp":         instant(time.Microsecond, time.RFC3339Nano),
	"io.debezium.time.NanoTimestamp":          instant(time.Nanosecond, time.RFC3339Nano),
	"io.debezium.time.MicroDuration":          duration(time.Microsecond),
	"io.debezium.time.NanoDuration":           duration(time.Nanosecond),
}

// Since1970 returns the time after that many units, which are days or at most seconds.
func Since1970(n int64, unit time.Duration) time.Time {
	if unit >= time.Second {
		const beyond = 1 << 40
		return time.Unix(min(max(n, -beyond), beyond)*int64(unit/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / unit)
	return time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC()
}

// instant gives PostgreSQL's infinities their names.
func instant(unit time.Duration, layout string) func(int64) any {
	return func(n int64) any {
		switch t := Since1970(n, unit); {
		case t.Year() > 9999:
			return "infinity"
		case t.Year() < 0:
			return "-infinity"
		default:
			return t.Format(layout)
		}
	}
}

// timeOfDay gives a duration for MySQL's times beyond a day.
func timeOfDay(unit time.Duration) func(int64) any {
	return func(n int64) any {
		if n < 0 || n >= int64(day/unit) {
			return duration(unit)(n)
		}
		return Since1970(n, unit).Format("15:04:05.999999999")
	}
}

func duration(unit time.Duration) func(int64) any {
	return func(n int64) any {
		return "PT" + decimal.NewFromInt(n).Mul(decimal.New(int64(unit), -9)).String() + "S"
	}
}
