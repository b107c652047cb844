package connectdata

import (
	"crypto/md5" //nolint:gosec // It makes the UUID that Debezium does, and protects nothing.
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Event is what a value says of a row.
type Event struct {
	// Op is one of Debezium's letters, or "" for a row that does not say how it came about.
	Op string
	// Before and After are nil where there is no row.
	Before, After any
	// Source is nil unless the value is Debezium's envelope.
	Source Object
}

// EventOf takes Debezium's envelope, a row that its ExtractNewRecordState has left, or any other.
func EventOf(value any) (Event, error) {
	o, _ := value.(Object)
	op, hasOp := o["op"].(string)
	source, hasSource := o["source"].(Object)
	_, hasBefore := o["before"]
	_, hasAfter := o["after"]
	if hasOp && hasSource && (hasBefore || hasAfter || op == "t" || op == "m") {
		e := Event{op, o["before"], o["after"], source}
		switch {
		case len(op) != 1 || !strings.Contains("rcudt", op):
			return e, fmt.Errorf("the operation %.20q is no change to a table", op)
		case op == "d" || op == "t":
			e.After = nil
		case e.After == nil:
			return e, fmt.Errorf("the operation %q has no row in after", op)
		}
		return e, nil
	}
	switch op, _ = o["__op"].(string); {
	case op == "t":
		return Event{Op: op}, nil
	case value == nil || op == "d" || o["__deleted"] == "true" || o["__deleted"] == true:
		return Event{Op: "d", Before: value}, nil
	case op != "r" && op != "c" && op != "u":
		op = ""
	}
	return Event{Op: op, After: value}, nil
}

// Position orders the events of one PostgreSQL or MySQL server. It is 0 for any other.
func (e Event) Position() uint64 {
	number := func(name string) uint64 {
		text, _ := e.Source[name].(json.Number)
		n, _ := strconv.ParseUint(string(text), 10, 64)
		return n
	}
	if file, ok := e.Source["file"].(string); ok {
		sequence, _ := strconv.ParseUint(file[strings.LastIndexByte(file, '.')+1:], 10, 24)
		return sequence<<40 | number("pos")
	}
	return number("lsn")
}

// Placeholder is what Debezium writes for a large column that an update has not changed.
const Placeholder = "__debezium_unavailable_value"

var (
	binaryPlaceholder = base64.StdEncoding.EncodeToString([]byte(Placeholder))
	uuidPlaceholder   = func() string {
		id := uuid.UUID(md5.Sum([]byte(Placeholder))) //nolint:gosec // As above.
		id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
		return id.String()
	}()
)

// LeftOut reports whether a column has the [Placeholder], in the form for its type.
func LeftOut(column any) bool {
	switch column := column.(type) {
	case string:
		return column == Placeholder || column == binaryPlaceholder || column == `{"`+Placeholder+`":"`+Placeholder+`"}`
	case Object:
		return len(column) == 1 && column[Placeholder] == Placeholder
	case []any:
		if len(column) == 1 {
			return column[0] == Placeholder || column[0] == binaryPlaceholder || column[0] == uuidPlaceholder
		} else if len(column) != len(Placeholder) {
			return false
		}
		for i, item := range column {
			if item != json.Number(strconv.Itoa(int(Placeholder[i]))) {
				return false
			}
		}
		return true
	}
	return false
}

// Incomplete reports whether a row has a column that was left out.
func Incomplete(row any) bool {
	columns, _ := row.(Object)
	for _, column := range columns {
		if LeftOut(column) {
			return true
		}
	}
	return false
}

// Completed returns a row with the columns that were left out taken from an earlier one.
func Completed(row, earlier any) any {
	columns, _ := row.(Object)
	known, _ := earlier.(Object)
	if known == nil || !Incomplete(row) {
		return row
	}
	columns = maps.Clone(columns)
	for name, column := range columns {
		if value := known[name]; value != nil && LeftOut(column) {
			columns[name] = value
		}
	}
	return columns
}
