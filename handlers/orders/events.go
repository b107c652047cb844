package orders

// The topics. Customers are keyed by their id, and all other records by their order's.
const (
	OrdersTopic    = "orders"
	PaymentsTopic  = "payments"
	CustomersTopic = "customers"
	OutcomesTopic  = "orders.outcomes"
	BookedTopic    = "payments.booked"
)

// The values of the event-type header. A customer's record has none.
const (
	OrderPlaced     = "order.placed"
	PaymentReceived = "payment.received"
	OrderSettled    = "order.settled"
	PaymentBooked   = "payment.booked"
)

// Order is what a customer has to pay, in cents.
type Order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Total    int64  `json:"total"`
}

// Payment is a part of an order's total, or all of it, in cents.
type Payment struct {
	Order  string `json:"order"`
	Amount int64  `json:"amount"`
}

// Customer is who places orders.
type Customer struct {
	Name string `json:"name"`
}

// Status is where an order stands.
type Status string

// An order waits until it has one of the other two as its outcome.
const (
	Waiting  Status = "waiting"
	Paid     Status = "paid"
	TimedOut Status = "timed_out"
)

// Outcome is how an order has ended. The name of an unknown customer is empty.
type Outcome struct {
	Order        string `json:"order"`
	CustomerName string `json:"customer_name"`
	Outcome      Status `json:"outcome"`
}
