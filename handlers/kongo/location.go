package kongo

// Kind tells trucks, which have loading rules, from warehouses, which store anything.
type Kind string

// The kinds of location.
const (
	Truck     Kind = "truck"
	Warehouse Kind = "warehouse"
)

// Location is what the checker remembers about a location, besides its goods.
type Location struct {
	Kind    Kind      `json:"kind"`
	MaxLoad Kilograms `json:"max_load_kg,omitzero"`
	// Load is the total weight of the goods there.
	Load Kilograms `json:"load_kg,omitzero"`
}
