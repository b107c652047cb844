package demo

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/orders"
	"github.com/headwater/headwater/listener"
)

// customers are known. Orders also come from one who is not.
var customers = []string{"North Depot", "Harbour Foods", "Miller & Daughters", "Café Zoë"}

// shop writes the input, and keeps what the services must make of it.
type shop struct {
	client   *kgo.Client
	outcomes []orders.Outcome
	payments []orders.Payment
}

func record[T any](topic, key, eventType string, payload T) *kgo.Record {
	// The payloads are strings and numbers, which always encode.
	value, _ := json.Marshal(payload)
	r := kgo.KeySliceRecord([]byte(key), value)
	if r.Topic = topic; eventType != "" {
		r.Headers = []kgo.RecordHeader{{Key: listener.DefaultTypeHeader, Value: []byte(eventType)}}
	}
	return r
}

func (s *shop) registerCustomers(ctx context.Context) error {
	var records []*kgo.Record
	for i, name := range customers {
		records = append(records, record(orders.CustomersTopic, fmt.Sprint("c-", i), "", orders.Customer{Name: name}))
	}
	return s.client.ProduceSync(ctx, records...).FirstErr()
}

// sell places the next order, with all the payments that it will ever get.
func (s *shop) sell(ctx context.Context) error {
	n := len(s.outcomes)
	customer := n % (len(customers) + 1)
	order := orders.Order{ID: fmt.Sprint("o-", n), Customer: fmt.Sprint("c-", customer), Total: int64(1200 + 2*n)}
	outcome := orders.Outcome{Order: order.ID, Outcome: orders.Paid}
	if customer < len(customers) {
		outcome.CustomerName = customers[customer]
	}
	pay := func(amount int64) *kgo.Record {
		p := orders.Payment{Order: order.ID, Amount: amount}
		s.payments = append(s.payments, p)
		return record(orders.PaymentsTopic, order.ID, orders.PaymentReceived, p)
	}
	records := []*kgo.Record{record(orders.OrdersTopic, order.ID, orders.OrderPlaced, order)}
	switch n % 6 {
	case 0, 1:
		records = append(records, pay(order.Total))
	case 2:
		// Two payments that look the same, and must both be booked.
		records = append(records, pay(order.Total/2), pay(order.Total/2))
	case 3:
		if err := s.client.ProduceSync(ctx, pay(order.Total)).FirstErr(); err != nil {
			return err
		}
	case 4:
		// This would be enough if it were counted twice.
		records, outcome.Outcome = append(records, pay(order.Total/2)), orders.TimedOut
	case 5:
		outcome.Outcome = orders.TimedOut
	}
	s.outcomes = append(s.outcomes, outcome)
	return s.client.ProduceSync(ctx, records...).FirstErr()
}
