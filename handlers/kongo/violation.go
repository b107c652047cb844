package kongo

import (
	"iter"
	"slices"
)

// The values of a violation's event-type header.
const (
	TypeColocation = "violation.colocation"
	TypeOverload   = "violation.overload"
	TypeSensor     = "violation.sensor"
	TypeInventory  = "violation.inventory"
)

// Violation is one rule broken by one event.
type Violation struct {
	// Type is the record's event-type header.
	Type     string `json:"-"`
	Event    string `json:"event"`
	Location string `json:"location"`
	Time     Time   `json:"time"`
	Rule     string `json:"rule"`
	Goods    []Tag  `json:"goods"`
	// Subject is the tag being loaded, in a co-location violation.
	Subject Tag `json:"subject,omitempty"`
	// Load is the truck's total, in an overload.
	Load Kilograms `json:"load_kg,omitzero"`
}

func (e Envelope) violation(eventType, rule string, goods ...Tag) Violation {
	return Violation{Type: eventType, Event: e.ID, Location: e.Location, Time: e.Time, Rule: rule, Goods: goods}
}

// suspicion is a violation that lacks its goods, which are those that match.
type suspicion struct {
	Violation
	matches func(*Goods) bool
}

// confirm finds the goods for all suspicions in one pass, and makes none if there is no suspicion.
func confirm(suspected []suspicion, goods iter.Seq2[Tag, Goods]) (found []Violation) {
	if len(suspected) == 0 {
		return nil
	}
	var tag Tag
	var current Goods
	for tag, current = range goods {
		for i := range suspected {
			if s := &suspected[i]; s.matches(&current) {
				s.Goods = append(s.Goods, tag)
			}
		}
	}
	for _, s := range suspected {
		if len(s.Goods) > 0 {
			found = append(found, s.Violation)
		}
	}
	return found
}

const (
	maxTagsPerRecord = 5000
	// maxRecordBytes leaves room for headers and punctuation under Kafka's default limit of 1 MB.
	maxRecordBytes = 960_000
)

// records yields the violation with its tags sorted, in as many parts as they
// need: none if there are no goods.
func (v Violation) records() iter.Seq[Violation] {
	return func(yield func(Violation) bool) {
		if len(v.Goods) == 0 {
			return
		}
		rest := slices.Clone(v.Goods)
		slices.Sort(rest)
		key := len(v.Location)
		room := maxRecordBytes - key - jsonSize(v.Location) - jsonSize(v.Event) - jsonSize(v.Time.text) - jsonSize(v.Subject)
		for len(rest) > 0 {
			n := tagsThatFit(rest, room)
			part := v
			part.Goods, rest = rest[:n:n], rest[n:]
			if !yield(part) {
				return
			}
		}
	}
}

// tagsThatFit returns how many of the first tags go in a record: at least one.
func tagsThatFit(tags []Tag, room int) int {
	tags = tags[:min(len(tags), maxTagsPerRecord)]
	for i, tag := range tags {
		if room -= jsonSize(tag); room < 0 {
			return max(i, 1)
		}
	}
	return len(tags)
}

// jsonSize is an upper bound on the bytes of s as an element of a JSON list.
func jsonSize[S ~string](s S) int {
	size := len(`"",`) + len(s)
	for _, r := range s {
		switch {
		case r == '"', r == '\\':
			size++
		case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029':
			size += len(`\u0000`) - 1
		}
	}
	return size
}
