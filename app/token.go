package app

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/kafka"
)

// TokenSource gets the tokens for KAFKA_SASL_MECHANISM=OAUTHBEARER. Provide one
// with fx.Provide. Each Kafka client calls it when it starts and before its
// token expires, possibly at the same time; after an error it tries again within
// ten seconds. The cluster is "" for the default one.
type TokenSource func(ctx context.Context, cluster string) (Token, error)

// Token is an OAuth bearer token.
type Token struct {
	Value  string
	Expiry time.Time
	// Principal names the token's subject, for the client's own logs.
	Principal string
	// Extensions are SASL extensions, which some providers require.
	Extensions map[string]string
}

func (source TokenSource) forCluster(name string) func(context.Context) (kafka.Token, error) {
	if source == nil {
		return nil
	}
	return func(ctx context.Context) (kafka.Token, error) {
		token, err := source(ctx, name)
		return kafka.Token(token), err
	}
}
