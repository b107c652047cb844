package kongo

import "encoding/json"

// Kind tells trucks, which have loading rules, from warehouses, which store anything.
type Kind string

// The kinds of location.
const (
	Truck     Kind = "truck"
	Warehouse Kind = "warehouse"
)

// Location is what the checker remembers about a location, besides its goods. Its fields are plain,
// so it is encoded once for each commit and not for each event.
type Location struct {
	Kind    Kind        `json:"kind"`
	MaxLoad json.Number `json:"max_load_kg,omitempty"`
	// Load is the total weight of the goods there.
	Load json.Number `json:"load_kg,omitempty"`
}
