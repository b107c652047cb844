package kongo

import (
	"iter"
	"slices"
)

// sensorRules say which readings matter, and to which goods.
var sensorRules = []sensorRule{
	{"temperature", every(Temp), outsideTheirClass},
	{"expired", every(Temp), pastTheirUseBy},
	{"humidity", above(Humidity, 60), anyOf(Perishable, Edible, Medicinal, Dry)},
	{"light", above(Illuminance, 500), anyOf(Perishable, Medicinal)},
	{"shock", atLeast(Acceleration, 5), anyOf(Fragile)},
	{"vibration", either(atLeast(VibrationDisplacement, 10), atLeast(VibrationVelocity, 100)), anyOf(Fragile)},
}

type sensorRule struct {
	name    string
	when    trigger
	affects selector
}

type (
	trigger  func(Reading) bool
	selector func(Reading) func(*Goods) bool
)

// checkReading looks at the goods only for a rule that the reading triggers,
// so any other reading costs the same however full the location is.
func checkReading(e Reading, here iter.Seq2[Tag, Goods]) []Violation {
	var suspected []suspicion
	for _, rule := range sensorRules {
		if rule.when(e) {
			suspected = append(suspected, suspicion{e.violation(TypeSensor, rule.name), rule.affects(e)})
		}
	}
	return confirm(suspected, here)
}

func every(m Metric) trigger {
	return func(e Reading) bool { return e.Metric == m }
}

func above(m Metric, limit float64) trigger {
	return func(e Reading) bool { return e.Metric == m && *e.Value > limit }
}

func atLeast(m Metric, limit float64) trigger {
	return func(e Reading) bool { return e.Metric == m && *e.Value >= limit }
}

func either(a, b trigger) trigger {
	return func(e Reading) bool { return a(e) || b(e) }
}

func anyOf(categories ...Category) selector {
	matches := func(g *Goods) bool { return slices.ContainsFunc(categories, g.Is) }
	return func(Reading) func(*Goods) bool { return matches }
}

func outsideTheirClass(e Reading) func(*Goods) bool {
	return func(g *Goods) bool { return g.Temperature != nil && !g.Temperature.Allows(*e.Value) }
}

func pastTheirUseBy(e Reading) func(*Goods) bool {
	return func(g *Goods) bool { return g.UseBy != nil && !e.Time.Before(*g.UseBy) && g.Is(Perishable) }
}
