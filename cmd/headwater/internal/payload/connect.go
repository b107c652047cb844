package payload

import (
	"bytes"
	"strings"

	"github.com/headwater/headwater/internal/format/connectdata"
)

// connectJSON decodes what is in Kafka Connect's wrapper or is Debezium's change event, and nothing else.
func (d *Decoder) connectJSON(data []byte) (out Decoded, _ error) {
	if !bytes.Contains(data, []byte(`"payload"`)) && !bytes.Contains(data, []byte(`"source"`)) {
		return out, nil
	}
	value, wrapped, err := d.connect.Read(data)
	if err != nil && wrapped {
		return out, err
	} else if wrapped {
		out.JSON = connectdata.Marshal(value)
	}
	if e, _ := connectdata.EventOf(value); wrapped || e.Source != nil {
		out.Summary = summary(value)
	}
	return out, nil
}

// connectSummary is "" unless Kafka Connect has made the schema.
func (s avroSchema) connectSummary(payload []byte) string {
	if !strings.Contains(s.text.Text, `"connect.name"`) {
		return ""
	}
	value, err := connectdata.NewAvro(s.parsed).Read(payload)
	if err != nil {
		return ""
	}
	return summary(value)
}

var operations = map[string]string{"r": "read", "c": "create", "u": "update", "d": "delete", "t": "truncate"}

// summary gives a change event as its operation and its rows.
func summary(value any) string {
	e, err := connectdata.EventOf(value)
	if err != nil || e.Source == nil {
		return string(connectdata.Marshal(value))
	}
	var rows []string
	for _, row := range []any{e.Before, e.After} {
		if row != nil {
			rows = append(rows, string(connectdata.Marshal(row)))
		}
	}
	return strings.TrimSpace(operations[e.Op] + " " + strings.Join(rows, " -> "))
}

// IsKey reports whether a key in JSON is the one that a user has typed: the same JSON however it is
// written, or the value of its only column.
func IsKey(key []byte, typed string) bool {
	value, err := connectdata.Parse(key)
	if err != nil {
		return false
	}
	spellings := []any{value}
	if columns, ok := value.(connectdata.Object); ok && len(columns) == 1 {
		for _, column := range columns {
			spellings = append(spellings, column)
		}
	}
	wanted, err := connectdata.Parse([]byte(typed))
	for _, spelling := range spellings {
		if spelling == typed || err == nil && bytes.Equal(connectdata.Marshal(spelling), connectdata.Marshal(wanted)) {
			return true
		}
	}
	return false
}
