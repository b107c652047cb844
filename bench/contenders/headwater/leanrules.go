package main

import (
	"math"
	"slices"
)

// The bits of a category, in the order of its name.
const (
	perishable int8 = 1 << iota
	hazardous
	fragile
	edible
	medicinal
	bulky
	dry
)

var (
	categories = []string{"perishable", "hazardous", "fragile", "edible", "medicinal", "bulky", "dry"}
	classes    = []string{"", "frozen", "cold", "cool", "room", "ambient"}
	allowed    = [][2]float64{{math.Inf(-1), math.Inf(1)}, {math.Inf(-1), -20}, {2, 8}, {8, 15}, {15, 25}, {1, 30}}
	apart      = []struct {
		name string
		a, b int8
	}{
		{"fragile-bulky", fragile, bulky}, {"hazardous-edible", hazardous, edible}, {"hazardous-medicinal", hazardous, medicinal},
		{"edible-medicinal", edible, medicinal}, {"hazardous-hazardous", hazardous, hazardous},
	}
)

func stow(g *tagged) (s stowed, valid bool) {
	if g == nil || g.Tag == "" || g.Weight == nil || *g.Weight < 0 || g.Categories == nil {
		return s, false
	}
	if s = (stowed{Weight: *g.Weight, UseBy: math.MaxInt64, Class: int8(slices.Index(classes, g.Temperature))}); g.UseBy != nil {
		s.UseBy = g.UseBy.UnixMilli()
	}
	for _, name := range g.Categories {
		bit := slices.Index(categories, name)
		if bit < 0 {
			return s, false
		}
		s.Categories |= 1 << bit
	}
	return s, s.Class >= 0
}

type rule struct {
	name    string
	affects func(stowed) bool
}

func anyOf(name string, wanted int8) rule {
	return rule{name, func(g stowed) bool { return g.Categories&wanted != 0 }}
}

func rulesForLoading(loaded stowed) (rules []rule) {
	for _, pair := range apart {
		var clashing int8
		if loaded.Categories&pair.a != 0 {
			clashing = pair.b
		}
		if loaded.Categories&pair.b != 0 {
			clashing |= pair.a
		}
		if clashing != 0 {
			rules = append(rules, anyOf(pair.name, clashing))
		}
	}
	return rules
}

func rulesForReading(metric string, value float64, millis int64) []rule {
	switch {
	case metric == "temp":
		return []rule{
			{"temperature", func(g stowed) bool { return value < allowed[g.Class][0] || value > allowed[g.Class][1] }},
			{"expired", func(g stowed) bool { return g.Categories&perishable != 0 && g.UseBy <= millis }},
		}
	case metric == "humidity" && value > 60:
		return []rule{anyOf("humidity", perishable|edible|medicinal|dry)}
	case metric == "illuminance" && value > 500:
		return []rule{anyOf("light", perishable|medicinal)}
	case metric == "acceleration" && value >= 5:
		return []rule{anyOf("shock", fragile)}
	case metric == "vibrationDisplacement" && value >= 10, metric == "vibrationVelocity" && value >= 100:
		return []rule{anyOf("vibration", fragile)}
	}
	return nil
}
