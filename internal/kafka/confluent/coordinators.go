//go:build cgo

package confluent

import (
	"context"
	"errors"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
)

// unlimited keeps a request from timing out inside the client: if the coordinator comes back in
// the second after that, the client aborts the process (librdkafka #4605).
var unlimited = rdkafka.SetAdminRequestTimeout(time.Hour)

var errNoCoordinator = errors.New("the group's coordinator does not answer")

// coordinators asks about groups, one request at a time, through a client that any failure ends.
// A client never looks for a coordinator again while the broker that it remembers is up, nor
// after a refusal to name one, until a connection opens or closes.
type coordinators struct {
	config kafka.Config
	// asking is held by a request, and guards host and client. They are nil until one needs them.
	asking chan struct{}
	host   *producer
	client *rdkafka.AdminClient

	open    context.Context
	closing context.CancelFunc
}

func newCoordinators(config kafka.Config) *coordinators {
	c := &coordinators{config: config, asking: make(chan struct{}, 1)}
	c.open, c.closing = context.WithCancel(context.Background())
	return c
}

// Close ends the request in progress and releases the client.
func (c *coordinators) Close() {
	c.closing()
	c.asking <- struct{}{}
	defer func() { <-c.asking }()
	c.disconnect()
}

// ask needs a request that is unlimited, and that returns the errors within its result too. The
// request outlasts a caller that gives up, so that impatient ones do not keep it from connecting.
func ask[T any](ctx context.Context, c *coordinators, request func(context.Context, *rdkafka.AdminClient) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	select {
	case c.asking <- struct{}{}:
	case <-ctx.Done():
		return none, errNoCoordinator
	}
	var result T
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.asking }()
		done <- c.connected(func(ctx context.Context) (err error) {
			result, err = request(ctx, c.client)
			return err
		})
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, errNoCoordinator
	}
}

// connected needs asking.
func (c *coordinators) connected(do func(context.Context) error) (err error) {
	if c.open.Err() != nil {
		return errClosed
	} else if c.client == nil {
		if c.host, c.client, err = newAdminClient(c.config, nil); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(c.open, requestTimeout)
	defer cancel()
	if err = do(ctx); err == nil {
		return nil
	} else if c.disconnect(); errors.Is(err, ctx.Err()) {
		return errNoCoordinator
	}
	return classify(err)
}

func (c *coordinators) disconnect() {
	if c.client != nil {
		c.host.Close()
		c.host, c.client = nil, nil
	}
}
