// Package msk is the recipe for logging in to Amazon MSK with IAM. It is a module of its own so that
// services do not depend on the AWS SDK.
package msk

import (
	"context"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
)

// IAM needs the app to provide an aws.Config, as from config.LoadDefaultConfig.
var IAM = fx.Provide(func(account aws.Config) app.TokenSource {
	return func(ctx context.Context, _ string) (app.Token, error) {
		token, expiry, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, account.Region, account.Credentials)
		return app.Token{Value: token, Expiry: time.UnixMilli(expiry)}, err
	}
})
