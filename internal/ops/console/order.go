package console

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/headwater/headwater/internal/ops/peer"
)

// orderLife is how long an order to another replica stands. One that was frozen must not carry it out hours later.
const orderLife = time.Minute

// order has another replica make a change.
func (c *Console) order(ctx context.Context, clientID, route string, query url.Values) error {
	until := time.Now().Add(orderLife).UTC()
	query.Set("until", until.Format(time.RFC3339))
	_, err := peer.AskAsOperator[struct{}](ctx, c.Peers, clientID, route, query)
	if errors.Is(err, context.DeadlineExceeded) {
		name, _ := peer.Parse(clientID)
		return unanswered{name, until}
	}
	return err
}

// checkOrder comes before a change for another replica.
func (c *Console) checkOrder(ctx context.Context, query url.Values) error {
	if !c.Peers.FromOperator(ctx) {
		return errLocked
	} else if until, err := time.Parse(time.RFC3339, query.Get("until")); err == nil && time.Now().After(until) {
		return errors.New("the request is over a minute old by that replica's clock, so it has changed nothing")
	}
	return nil
}

// unanswered is an order that may still be carried out.
type unanswered struct {
	replica string
	until   time.Time
}

func (u unanswered) Error() string {
	return fmt.Sprintf("%s has not answered; it may be frozen or cut off. If it wakes before %s UTC, it may still carry this out. After that it will not.",
		u.replica, u.until.Format(time.TimeOnly))
}
