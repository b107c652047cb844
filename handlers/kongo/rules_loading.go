package kongo

import "iter"

// colocationRules are the pairs of categories that must not share a truck.
var colocationRules = []colocationRule{
	{"fragile-bulky", Fragile, Bulky},
	{"hazardous-edible", Hazardous, Edible},
	{"hazardous-medicinal", Hazardous, Medicinal},
	{"edible-medicinal", Edible, Medicinal},
	{"hazardous-hazardous", Hazardous, Hazardous},
}

type colocationRule struct {
	name string
	a, b Category
}

// checkColocation finds the goods aboard that clash with those being loaded.
func checkColocation(e Load, aboard iter.Seq2[Tag, Goods]) []Violation {
	var suspected []suspicion
	for _, rule := range colocationRules {
		isA, isB := e.Goods.Is(rule.a), e.Goods.Is(rule.b)
		if !isA && !isB {
			continue
		}
		violation := e.violation(TypeColocation, rule.name)
		violation.Subject = e.Goods.Tag
		suspected = append(suspected, suspicion{violation, func(g *Goods) bool { return isA && g.Is(rule.b) || isB && g.Is(rule.a) }})
	}
	return confirm(suspected, aboard)
}

// checkOverload takes the weight aboard after the load.
func checkOverload(e Load, load, limit Kilograms) []Violation {
	if !load.Above(limit) {
		return nil
	}
	violation := e.violation(TypeOverload, "overload", e.Goods.Tag)
	violation.Load = load
	return []Violation{violation}
}
