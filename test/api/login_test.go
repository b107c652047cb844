package api_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/listener"
)

func TestABriefRefusalOfGoodCredentialsIsWaitedOut(t *testing.T) {
	t.Parallel()
	b, err := broker.Start(broker.Config{Options: []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "secret")}})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	var refusing atomic.Bool
	var refused atomic.Int32
	b.Cluster().Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		if key := kmsg.Key(request.Key()); !refusing.Load() || key == kmsg.ApiVersions || key == kmsg.SASLHandshake {
			return nil, nil, false
		}
		b.Cluster().KeepControl()
		response, isLogin := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if !isLogin {
			return nil, errors.New("log in again"), true
		}
		refused.Add(1)
		response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("too many logins")
		return response, nil, true
	})

	type echo struct{}
	handled := make(chan string, 1)
	err = app.RunContext(t.Context(),
		app.Env(map[string]string{
			"KAFKA_BROKERS": b.Addr(), "KAFKA_PREFIX": "", "KAFKA_PARTITIONS": "1", "HTTP_ADDR": "off", "LOG_LEVEL": "error",
			"KAFKA_SASL_MECHANISM": "PLAIN", "KAFKA_SASL_USERNAME": "user", "KAFKA_SASL_PASSWORD": "secret",
		}),
		listener.Produces[string]("in"),
		listener.For(func() echo { return echo{} }, listener.Group("g"), listener.Topics("in"), listener.ExactlyOnce(),
			listener.OnEvery(func(_ echo, _ context.Context, value string) error { handled <- value; return nil })),
		app.Job(func(ctx context.Context, in listener.Producer[string]) error {
			for _, value := range []string{"before", "after"} {
				if err := in.Send(ctx, "", value); err != nil {
					return err
				}
				select {
				case <-handled:
				case <-ctx.Done():
					return errors.New("it stopped before the record " + value)
				}
				refusing.Store(value == "before")
				for poll := time.Tick(10 * time.Millisecond); refused.Load() < 10 && ctx.Err() == nil; <-poll {
				}
				refusing.Store(false)
			}
			return nil
		}))
	if err != nil {
		t.Error(err)
	}
}
