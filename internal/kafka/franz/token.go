package franz

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
)

const (
	tokenTimeout = 10 * time.Second
	// tokenRetry spares a failing source a call for each attempt to connect.
	tokenRetry = 2 * time.Second
)

// tokenCache serves all of a client's connections from one token, for four fifths of its life.
type tokenCache struct {
	config kafka.Config
	// turn is held by the one caller that may use the rest.
	turn    chan struct{}
	token   kafka.Token
	failure error
	renewAt time.Time
}

func newTokenCache(c kafka.Config) *tokenCache {
	return &tokenCache{config: c, turn: make(chan struct{}, 1)}
}

func (t *tokenCache) get(ctx context.Context) (oauth.Auth, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return oauth.Auth{}, ctx.Err()
	}
	if !time.Now().Before(t.renewAt) {
		t.renew(ctx)
	}
	if t.failure != nil && !time.Now().Before(t.token.Expiry) {
		return oauth.Auth{}, t.failure
	}
	return oauth.Auth{Token: t.token.Value, Extensions: t.token.Extensions}, nil
}

func (t *tokenCache) renew(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	token, err := t.config.Tokens(ctx)
	if err != nil {
		t.config.Log.Warn("getting an OAuth token", zap.Error(err))
		// Only its text counts: whatever the source's error wraps, it may pass.
		t.failure, t.renewAt = passing(fmt.Sprint("getting an OAuth token: ", err)), time.Now().Add(tokenRetry)
		return
	}
	t.token, t.failure, t.renewAt = token, nil, time.Now().Add(time.Until(token.Expiry)/5*4)
}
