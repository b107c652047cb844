package order

import (
	"fmt"
	"strconv"

	"github.com/headwater/headwater/bench/internal/meter"
)

// Size is the length of every value, in bytes.
const Size = 200

const prose = "Please leave the parcel with the neighbour at number twelve if nobody answers, " +
	"and ring twice, because the bell at the side gate is hard to hear from the garden or the workshop behind it."

// Record is an encoded order.
type Record struct {
	ID, Key, Type string
	Value         []byte
}

// Source makes orders, and the digest of a contender that has handled them all.
type Source struct {
	serial int64
	Digest meter.Digest
}

// Next returns the next order. sent is its Unix time in nanoseconds, or 0.
func (s *Source) Next(sent int64) Record {
	s.serial++
	n := s.serial
	// The factor is a prime, so every customer has a turn before any has another.
	customer := int(n * 7919 % meter.Slots)
	r := Record{ID: "o-" + strconv.FormatInt(n, 10), Key: "customer-" + strconv.Itoa(customer)}
	r.Value = fmt.Appendf(make([]byte, 0, Size), `{"id":"%s","customer":%d,"serial":%d,"sent":%d,`, r.ID, customer, n, sent)
	if (n+n/meter.Slots)%4 == 0 {
		o := Cancelled{ID: r.ID, Serial: n, Refund: n % 9973}
		r.Type = TypeCancelled
		r.Value, o.Reason = pad(fmt.Appendf(r.Value, `"refund":%d,"reason":"`, o.Refund))
		s.Digest.Fold(customer, o.value())
	} else {
		o := Placed{ID: r.ID, Serial: n, SKU: "sku-" + strconv.FormatInt(n%5003, 10), Quantity: 1 + n%9, Cents: n % 9973}
		r.Type = TypePlaced
		r.Value, o.Note = pad(fmt.Appendf(r.Value, `"sku":"%s","quantity":%d,"cents":%d,"note":"`, o.SKU, o.Quantity, o.Cents))
		s.Digest.Fold(customer, o.value())
	}
	return r
}

// pad ends an object whose last string is open, at Size bytes.
func pad(open []byte) (closed []byte, text string) {
	const end = `"}`
	text = prose[:Size-len(open)-len(end)]
	return append(append(open, text...), end...), text
}
