//go:build cgo

package confluent

import (
	"cmp"
	"context"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
)

// tokenTimeout is short because a consumer does not poll meanwhile.
const tokenTimeout = 10 * time.Second

// refreshToken answers a client's request for a token. After a failure the
// client asks again in ten seconds.
func refreshToken(c kafka.Config, client rdkafka.Handle) {
	if c.Tokens == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), tokenTimeout)
	defer cancel()
	token, err := c.Tokens(ctx)
	if err == nil {
		err = client.SetOAuthBearerToken(rdkafka.OAuthBearerToken{
			TokenValue: token.Value, Expiration: token.Expiry, Principal: cmp.Or(token.Principal, "headwater"), Extensions: token.Extensions,
		})
	}
	if err != nil && !client.IsClosed() {
		c.Log.Warn("getting an OAuth token", zap.Error(err))
		_ = client.SetOAuthBearerTokenFailure(err.Error())
	}
}
