package reference

import (
	"encoding/json"
	"math/big"
	"slices"
	"time"
)

// Pass applies the contract to events, given in each location's order. The
// zero value is ready to use.
type Pass struct {
	// Violations is what the service must have reported so far.
	Violations []Violation
	// Events counts every event, and DeadLetters those that must be refused.
	Events, DeadLetters int

	places map[string]*place
}

type place struct {
	truck bool
	limit *big.Rat
	goods map[string]goods
}

// Apply takes the next record: its event-type header, key and value.
func (p *Pass) Apply(eventType string, key, value []byte) {
	p.Events++
	if !p.apply(eventType, string(key), value) {
		p.DeadLetters++
	}
}

func (p *Pass) apply(eventType, key string, value []byte) (ok bool) {
	var event object
	if json.Unmarshal(value, &event) != nil {
		return false
	}
	id, hasID := event.text("id")
	location, hasLocation := event.text("location")
	now, hasTime := event.time("time")
	if !hasID || !hasLocation || !hasTime || location != key {
		return false
	}
	if eventType == "location.register" {
		return p.register(location, event)
	}
	here := p.places[location]
	if here == nil {
		return false
	}
	v := Violation{Event: id, Location: location}
	v.Time, _ = event.text("time")
	switch eventType {
	case "rfid.load":
		return p.load(here, event, v)
	case "rfid.unload":
		return p.unload(here, event, v)
	case "sensor":
		return p.sense(here, event, now, v)
	}
	return false
}

func (p *Pass) register(location string, event object) bool {
	kind, _ := event.text("kind")
	limit, hasLimit := event.weight("max_load_kg")
	if kind != "warehouse" && (kind != "truck" || !hasLimit) {
		return false
	}
	if p.places == nil {
		p.places = map[string]*place{}
	}
	if p.places[location] == nil {
		p.places[location] = &place{goods: map[string]goods{}}
	}
	p.places[location].truck, p.places[location].limit = kind == "truck", limit
	return true
}

func (p *Pass) load(here *place, event object, v Violation) bool {
	fields, _ := field[object](event, "goods")
	g, ok := parseGoods(fields)
	if !ok {
		return false
	}
	if _, already := here.goods[g.tag]; already {
		p.report(v, "inventory", "duplicate-load", []string{g.tag})
		return true
	}
	if here.truck {
		p.loadTruck(here, g, v)
	}
	here.goods[g.tag] = g
	return true
}

func (p *Pass) loadTruck(truck *place, g goods, v Violation) {
	clash := v
	clash.Subject = g.tag
	apart := func(a, b string) {
		p.report(clash, "colocation", a+"-"+b, truck.where(func(other goods) bool {
			return g.is[a] && other.is[b] || g.is[b] && other.is[a]
		}))
	}
	apart("fragile", "bulky")
	apart("hazardous", "edible")
	apart("hazardous", "medicinal")
	apart("edible", "medicinal")
	apart("hazardous", "hazardous")

	total := new(big.Rat).Set(g.weight)
	for _, other := range truck.goods {
		total.Add(total, other.weight)
	}
	if total.Cmp(truck.limit) > 0 {
		v.LoadKg = json.Number(total.RatString())
		p.report(v, "overload", "overload", []string{g.tag})
	}
}

func (p *Pass) unload(here *place, event object, v Violation) bool {
	tag, ok := event.text("tag")
	if !ok {
		return false
	}
	if _, there := here.goods[tag]; !there {
		p.report(v, "inventory", "missing-goods", []string{tag})
	}
	delete(here.goods, tag)
	return true
}

func (p *Pass) sense(here *place, event object, now time.Time, v Violation) bool {
	metric, hasMetric := event.text("metric")
	value, hasValue := field[float64](event, "value")
	if !hasMetric || !hasValue {
		return false
	}
	harms := func(rule string, harmed func(goods) bool) { p.report(v, "sensor", rule, here.where(harmed)) }
	switch {
	case metric == "temp":
		harms("temperature", func(g goods) bool { return tooWarmOrCold(g.class, value) })
		harms("expired", func(g goods) bool { return g.is["perishable"] && g.useBy != nil && now.Compare(*g.useBy) >= 0 })
	case metric == "humidity" && value > 60:
		harms("humidity", func(g goods) bool { return g.is["perishable"] || g.is["edible"] || g.is["medicinal"] || g.is["dry"] })
	case metric == "illuminance" && value > 500:
		harms("light", func(g goods) bool { return g.is["perishable"] || g.is["medicinal"] })
	case metric == "acceleration" && value >= 5:
		harms("shock", func(g goods) bool { return g.is["fragile"] })
	case metric == "vibrationDisplacement" && value >= 10, metric == "vibrationVelocity" && value >= 100:
		harms("vibration", func(g goods) bool { return g.is["fragile"] })
	}
	return true
}

func tooWarmOrCold(class string, degrees float64) bool {
	switch class {
	case "frozen":
		return degrees > -20
	case "cold":
		return degrees < 2 || degrees > 8
	case "cool":
		return degrees < 8 || degrees > 15
	case "room":
		return degrees < 15 || degrees > 25
	case "ambient":
		return degrees < 1 || degrees > 30
	}
	return false
}

func (here *place) where(match func(goods) bool) []string {
	var tags []string
	for tag, g := range here.goods {
		if match(g) {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return tags
}

func (p *Pass) report(v Violation, kind, rule string, tags []string) {
	v.Type, v.Key, v.Rule = "violation."+kind, v.Location, rule
	for part := range slices.Chunk(tags, 5000) {
		v.Goods = part
		p.Violations = append(p.Violations, v)
	}
}
