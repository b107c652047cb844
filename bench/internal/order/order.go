// Package order is the stateless job: two types of 200-byte JSON record, and the
// handler that every Go contender calls.
package order

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/codec"
)

// TypeHeader is the header that Spring Kafka dispatches on. All contenders use it.
const TypeHeader = "__TypeId__"

// The values of TypeHeader.
const (
	TypePlaced    = "order.placed"
	TypeCancelled = "order.cancelled"
)

// Placed is three of every four records.
type Placed struct {
	ID       string `json:"id" avro:"id"`
	Customer int    `json:"customer" avro:"customer"`
	Serial   int64  `json:"serial" avro:"serial"`
	Sent     int64  `json:"sent" avro:"sent"`
	SKU      string `json:"sku" avro:"sku"`
	Quantity int64  `json:"quantity" avro:"quantity"`
	Cents    int64  `json:"cents" avro:"cents"`
	Note     string `json:"note" avro:"note"`
}

func (o Placed) value() int64 {
	return o.Serial + o.Quantity*o.Cents + int64(len(o.ID)+len(o.SKU)+len(o.Note))
}

// Cancelled is the fourth.
type Cancelled struct {
	ID       string `json:"id" avro:"id"`
	Customer int    `json:"customer" avro:"customer"`
	Serial   int64  `json:"serial" avro:"serial"`
	Sent     int64  `json:"sent" avro:"sent"`
	Refund   int64  `json:"refund" avro:"refund"`
	Reason   string `json:"reason" avro:"reason"`
}

func (o Cancelled) value() int64 { return o.Serial - o.Refund + int64(len(o.ID)+len(o.Reason)) }

// Handler folds each order into the meter's digest.
type Handler struct{ Meter *meter.Meter }

// Placed handles a placed order.
func (h Handler) Placed(o Placed) { h.handle(o.ID, o.Customer, o.Sent, o.value()) }

// Cancelled handles a cancelled order.
func (h Handler) Cancelled(o Cancelled) { h.handle(o.ID, o.Customer, o.Sent, o.value()) }

func (h Handler) handle(id string, customer int, sent, value int64) {
	h.Meter.Arrived(sent)
	if h.Meter.WaitMillis > 0 {
		time.Sleep(time.Duration(h.Meter.WaitMillis) * time.Millisecond)
	}
	h.Meter.Fold(customer, value)
	h.Meter.Handled(id)
}

// Dispatch decodes and handles a record, for contenders that do not route by type.
func (h Handler) Dispatch(eventType string, value []byte) error {
	switch eventType {
	case TypePlaced:
		return decode(h.Meter.SameDecoder, value, h.Placed)
	case TypeCancelled:
		return decode(h.Meter.SameDecoder, value, h.Cancelled)
	}
	return fmt.Errorf("no handler for %q", eventType)
}

func decode[T any](asHeadwater bool, value []byte, handle func(T)) error {
	unmarshal := json.Unmarshal
	if asHeadwater {
		unmarshal = codec.Decode
	}
	var payload T
	if err := unmarshal(value, &payload); err != nil {
		return err
	}
	handle(payload)
	return nil
}
