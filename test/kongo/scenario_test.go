package kongo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/internal/testkit/harness"
)

const noon = "2026-03-01T12:00:00Z"

// step is one event at a scenario's location, and what the contract says of it.
type step struct {
	eventType string
	// value is JSON in which $ID, $HERE and $TIME stand for the envelope's values.
	value      string
	time       string
	null, dead bool
	violations []reference.Violation
}

func raw(eventType, value string) step { return step{eventType: eventType, value: value} }

func event(eventType, fields string) step {
	return raw(eventType, `{"id":"$ID","location":"$HERE","time":"$TIME",`+fields+`}`)
}

func warehouse() step { return event("location.register", `"kind":"warehouse"`) }

func truck(maxLoadKg string) step {
	return event("location.register", `"kind":"truck","max_load_kg":`+maxLoadKg)
}

func loadGoods(fields string) step { return event("rfid.load", `"goods":{`+fields+`}`) }

func load(tag string, categories ...string) step {
	list, _ := json.Marshal(append([]string{}, categories...))
	return loadGoods(fmt.Sprintf(`"tag":%q,"weight_kg":1,"categories":%s`, tag, list))
}

func loadWeighing(tag, kg string) step {
	return loadGoods(fmt.Sprintf(`"tag":%q,"weight_kg":%s,"categories":[]`, tag, kg))
}

func loadKept(class string) step {
	return loadGoods(fmt.Sprintf(`"tag":%q,"weight_kg":1,"categories":[],"temperature":%[1]q`, class))
}

func unload(tag string) step { return event("rfid.unload", fmt.Sprintf(`"tag":%q`, tag)) }

func reading(metric string, value float64) step {
	return event("sensor", fmt.Sprintf(`"metric":%q,"value":%v`, metric, value))
}

func (s step) at(time string) step {
	s.time = time
	return s
}

func (s step) refused() step {
	s.dead = true
	return s
}

func (s step) gives(v reference.Violation) step {
	s.violations = append(s.violations, v)
	return s
}

func (s step) harms(rule string, goods ...string) step {
	return s.gives(reference.Violation{Type: "violation.sensor", Rule: rule, Goods: goods})
}

func (s step) clashes(rule, subject string, aboard ...string) step {
	return s.gives(reference.Violation{Type: "violation.colocation", Rule: rule, Subject: subject, Goods: aboard})
}

func (s step) overloads(tag string, totalKg json.Number) step {
	return s.gives(reference.Violation{Type: "violation.overload", Rule: "overload", Goods: []string{tag}, LoadKg: totalKg})
}

func (s step) miscounts(rule, tag string) step {
	return s.gives(reference.Violation{Type: "violation.inventory", Rule: rule, Goods: []string{tag}})
}

// script is a scenario as records, with the outcome that it expects.
type script struct {
	events, deadLetters []*kgo.Record
	violations          []reference.Violation
}

func compile(location string, steps []step) script {
	var sc script
	for i, s := range steps {
		id, time := fmt.Sprintf("%s #%d", location, i), cmp.Or(s.time, noon)
		r := harness.Record(location, strings.NewReplacer("$ID", id, "$HERE", location, "$TIME", time).Replace(s.value))
		if s.eventType != "" {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: typeHeader, Value: []byte(s.eventType)})
		}
		if s.null {
			r.Value = nil
		}
		sc.events = append(sc.events, r)
		if s.dead {
			sc.deadLetters = append(sc.deadLetters, r)
		}
		for _, v := range s.violations {
			v.Event, v.Key, v.Location, v.Time = id, location, location, time
			sc.violations = append(sc.violations, v)
		}
	}
	return sc
}
