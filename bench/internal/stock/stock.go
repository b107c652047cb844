// Package stock is the job whose state is restored: a map of items for each shop.
package stock

import "strconv"

// The values of the event-type header. The payload of each is a Request.
const (
	// TypeFill stores the shop's first Items items.
	TypeFill = "stock.fill"
	// TypePing does nothing, but is only handled once its partition is restored.
	TypePing = "stock.ping"
	// TypeAudit folds the worth of the shop's stored items into the digest.
	TypeAudit = "stock.audit"
)

// Request is keyed by its shop.
type Request struct {
	Shop  int `json:"shop"`
	Items int `json:"items"`
}

// Item is a state entry.
type Item struct {
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
	Cents    int64  `json:"cents"`
}

// NewItem returns a shop's i-th item.
func NewItem(shop, i int) Item {
	return Item{SKU: "sku-" + strconv.Itoa(i), Quantity: int64(1 + i%9), Cents: int64(1 + shop + i)}
}

// Worth is the item's share of an audit.
func (i Item) Worth() int64 { return i.Quantity*i.Cents + int64(len(i.SKU)) }
