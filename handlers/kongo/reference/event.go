package reference

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// object is a JSON object whose fields are decoded on demand, so that a field
// which an event's type does not define may hold anything.
type object map[string]json.RawMessage

// has reports whether the field is there and not null.
func (o object) has(name string) bool { return o[name] != nil && string(o[name]) != "null" }

func field[T any](o object, name string) (value T, ok bool) {
	ok = o.has(name) && json.Unmarshal(o[name], &value) == nil
	return value, ok
}

func (o object) text(name string) (string, bool) {
	text, ok := field[string](o, name)
	return text, ok && text != ""
}

func (o object) time(name string) (time.Time, bool) {
	text, _ := o.text(name)
	t, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	return t, err == nil
}

func (o object) weight(name string) (*big.Rat, bool) {
	if rough, _ := strconv.ParseFloat(string(o[name]), 64); math.IsInf(rough, 0) {
		return nil, false
	}
	kg, ok := new(big.Rat).SetString(string(o[name]))
	return kg, ok && kg.Sign() >= 0
}

type goods struct {
	tag    string
	weight *big.Rat
	is     map[string]bool
	class  string
	useBy  *time.Time
}

func parseGoods(o object) (g goods, ok bool) {
	tag, tagged := o.text("tag")
	weight, weighed := o.weight("weight_kg")
	categories, listed := field[[]string](o, "categories")
	if !tagged || !weighed || !weight.IsInt() || !listed {
		return g, false
	}
	g = goods{tag: tag, weight: weight, is: map[string]bool{}}
	for _, category := range categories {
		switch category {
		case "perishable", "hazardous", "fragile", "edible", "medicinal", "bulky", "dry":
			g.is[category] = true
		default:
			return g, false
		}
	}
	if o.has("temperature") {
		switch g.class, _ = o.text("temperature"); g.class {
		case "frozen", "cold", "cool", "room", "ambient":
		default:
			return g, false
		}
	}
	if o.has("use_by") {
		useBy, ok := o.time("use_by")
		if !ok {
			return g, false
		}
		g.useBy = &useBy
	}
	return g, true
}
