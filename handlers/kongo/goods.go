package kongo

import (
	"errors"
	"fmt"
	"slices"
)

// Tag identifies goods: it is what an RFID reader sees.
type Tag string

// Goods is one tagged item.
type Goods struct {
	Tag    Tag       `json:"tag"`
	Weight Kilograms `json:"weight_kg"`
	// Categories may be empty, but not nil.
	Categories  []Category `json:"categories"`
	Temperature *Class     `json:"temperature,omitempty"`
	UseBy       *Time      `json:"use_by,omitempty"`
}

// Category is a property of goods that rules refer to.
type Category string

// The categories.
const (
	Perishable Category = "perishable"
	Hazardous  Category = "hazardous"
	Fragile    Category = "fragile"
	Edible     Category = "edible"
	Medicinal  Category = "medicinal"
	Bulky      Category = "bulky"
	Dry        Category = "dry"
)

var categories = []Category{Perishable, Hazardous, Fragile, Edible, Medicinal, Bulky, Dry}

// Is reports whether the goods are in the category.
func (g Goods) Is(c Category) bool { return slices.Contains(g.Categories, c) }

func (g Goods) validate() error {
	err := errors.Join(
		require("goods.tag", g.Tag != ""),
		g.Weight.validate("goods.weight_kg"),
		require("goods.categories", g.Categories != nil),
	)
	if !g.Weight.whole() {
		err = errors.Join(err, fmt.Errorf("goods.weight_kg %s is not a whole number", g.Weight))
	}
	if i := slices.IndexFunc(g.Categories, func(c Category) bool { return !slices.Contains(categories, c) }); i >= 0 {
		err = errors.Join(err, fmt.Errorf("goods.categories has %q, which is not one of %v", g.Categories[i], categories))
	}
	if g.Temperature != nil && !g.Temperature.known() {
		err = errors.Join(err, fmt.Errorf("goods.temperature %q is not a temperature class", *g.Temperature))
	}
	return err
}
