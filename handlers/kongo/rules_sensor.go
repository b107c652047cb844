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
	selector func(Reading, Goods) bool
)

// checkReading looks at the goods only for a rule that the reading triggers,
// so any other reading costs the same however full the location is.
func checkReading(e Reading, here iter.Seq2[Tag, Goods]) []Violation {
	var found []Violation
	for _, rule := range sensorRules {
		if rule.when(e) {
			affected := tagsWhere(here, func(g Goods) bool { return rule.affects(e, g) })
			found = append(found, e.violation(TypeSensor, rule.name, affected...))
		}
	}
	return found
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
	return func(_ Reading, g Goods) bool { return slices.ContainsFunc(categories, g.Is) }
}

func outsideTheirClass(e Reading, g Goods) bool {
	return g.Temperature != nil && !g.Temperature.Allows(*e.Value)
}

func pastTheirUseBy(e Reading, g Goods) bool {
	return g.Is(Perishable) && !g.UseBy.IsZero() && !e.Time.Before(g.UseBy)
}
