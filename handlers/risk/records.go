package risk

import (
	"errors"
	"time"
)

// The topics that the service reads and writes.
const (
	PaymentsTopic  = "risk.payments"
	CardsTopic     = "shop.public.cards"
	DecisionsTopic = "risk.decisions"
	TakingsTopic   = "risk.takings"
	VisitsTopic    = "risk.visits"
)

// Payment has its id for a key, and its record's timestamp for a time. Amounts are in cents.
type Payment struct {
	ID       string `json:"id"`
	Card     string `json:"card"`
	Merchant string `json:"merchant"`
	Amount   int64  `json:"amount"`
}

// Validate has a payment dead-lettered that could not be keyed.
func (p Payment) Validate() error {
	if p.ID == "" || p.Card == "" || p.Merchant == "" {
		return errors.New("a payment needs an id, a card and a merchant")
	}
	return nil
}

// CardKey is that of a [Card], which is a row of the shop's database.
type CardKey struct {
	ID string `json:"id"`
}

// Card says how much one payment may be.
type Card struct {
	Limit int64 `json:"limit"`
}

// Decision is unknown_card, over_limit, too_often or approved. Recent counts the card's payments in the ten minutes up to this one.
type Decision struct {
	Payment  string `json:"payment"`
	Decision string `json:"decision"`
	Recent   int    `json:"recent"`
}

// Takings are a merchant's in one minute.
type Takings struct {
	Merchant string    `json:"merchant"`
	Minute   time.Time `json:"minute"`
	Payments int       `json:"payments"`
	Amount   int64     `json:"amount"`
}

// Visit is a run of a card's payments with less than 30 minutes between neighbours.
type Visit struct {
	Card     string    `json:"card"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	Payments int       `json:"payments"`
}

// Total is all that a merchant has taken so far.
type Total struct {
	Merchant string `json:"merchant"`
	Amount   int64  `json:"amount"`
}
