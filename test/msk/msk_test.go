package msk

import (
	"context"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/listener"
)

var bearer = regexp.MustCompile(`auth=Bearer ([\w-]+)`)

// playIAM accepts a login whose token is a signed request to connect, by that access key.
func playIAM(b *broker.Broker, accessKey string) {
	b.Cluster().ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Cluster().KeepControl()
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		response.SupportedMechanisms = []string{"OAUTHBEARER"}
		return response, nil, true
	})
	b.Cluster().ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Cluster().KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		var signed []byte
		if token := bearer.FindSubmatch(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes); token != nil {
			signed, _ = base64.RawURLEncoding.DecodeString(string(token[1]))
		}
		_, rawQuery, _ := strings.Cut(string(signed), "?")
		query, _ := url.ParseQuery(rawQuery)
		if query.Get("Action") != "kafka-cluster:Connect" || !strings.HasPrefix(query.Get("X-Amz-Credential"), accessKey+"/") || query.Get("X-Amz-Signature") == "" {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("Access denied")
		}
		return response, nil, true
	})
}

func TestAServiceLogsInWithTheTokensOfTheSigner(t *testing.T) {
	b, err := broker.Start(broker.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	playIAM(b, "KNOWN")
	for key, complaint := range map[string]string{"KNOWN": "", "STRANGER": "the credentials were refused"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		credentials := func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: key, SecretAccessKey: "secret"}, nil
		}
		var sent bool
		err := app.RunContext(ctx, IAM, fx.Supply(aws.Config{Region: "eu-west-1", Credentials: aws.CredentialsProviderFunc(credentials)}),
			app.Env(map[string]string{"KAFKA_BROKERS": b.Addr(), "KAFKA_SASL_MECHANISM": "OAUTHBEARER", "HTTP_ADDR": "off", "LOG_LEVEL": "fatal"}),
			listener.Produces[string]("out"),
			app.Job(func(ctx context.Context, out listener.Producer[string]) error {
				err := out.Send(ctx, "k", "v")
				sent = err == nil
				return err
			}))
		if sent != (complaint == "") || !sent && (err == nil || !strings.Contains(err.Error(), complaint)) {
			t.Errorf("with the key %s: sent is %v, and the error %v", key, sent, err)
		}
	}
}
