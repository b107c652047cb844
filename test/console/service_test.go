// Package console_test looks at a service as an operator would: in a browser, and
// through what it says of itself.
package console_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func TestMain(m *testing.M) { harness.Main(m) }

const token = "0123456789abcdef"

// linked are the settings of replicas that ask each other, and can be unlocked.
var linked = map[string]string{"CONSOLE_TOKEN": token, "PEER_TOKEN": "fedcba9876543210"}

type billing struct {
	total    state.Value[int]
	invoices listener.Output[int]
}

func (b billing) Placed(ctx context.Context, amount int) error {
	total, _ := b.total.Get(ctx)
	return errors.Join(b.total.Set(ctx, total+amount), b.invoices.Emit(ctx, "", amount))
}

func (billing) Refunded(ctx context.Context, note string) error {
	if note == "hang" {
		<-ctx.Done()
	} else if strings.HasPrefix(note, "refuse") {
		return listener.Permanent(errors.New("will not " + note))
	}
	return errors.New("cannot refund " + note)
}

// parcel is written as Avro.
type parcel struct {
	To    string `avro:"to" json:"to"`
	Grams int    `avro:"grams" json:"grams"`
}

const parcelSchema = `{"type":"record","name":"Parcel","fields":[{"name":"to","type":"string"},{"name":"grams","type":"int"}]}`

func (billing) Shipped(context.Context, parcel) error {
	return listener.Permanent(errors.New("no carrier"))
}

var module = listener.For(func(total state.Value[int], invoices listener.Output[int]) billing { return billing{total, invoices} },
	listener.Group("billing"), listener.Topics("orders"), listener.Emits[int]("invoices"), state.Keep[int]("total"),
	listener.Retry(listener.Backoff{Attempts: listener.Forever, Max: time.Second}),
	listener.On("order.placed", billing.Placed), listener.On("order.refunded", billing.Refunded),
	listener.On("order.shipped", billing.Shipped, listener.Format(avro.Format(parcelSchema))))

// start runs a replica until the test ends, and returns its console's address.
func start(t *testing.T, k *harness.Kafka, name string, more map[string]string, modules ...fx.Option) string {
	t.Helper()
	env := k.Env()
	maps.Copy(env, map[string]string{"HTTP_ADDR": harness.FreeAddr(t), "LOG_LEVEL": "fatal", "KAFKA_CLIENT_ID": name, "KAFKA_PARTITIONS": "6", "SHUTDOWN_TIMEOUT": "2s"})
	maps.Copy(env, more)
	var running sync.WaitGroup
	running.Go(func() {
		t.Logf("%s ended with: %v", name, app.RunContext(t.Context(), app.Env(env), fx.Options(modules...)))
	})
	t.Cleanup(running.Wait)
	base := "http://" + env["HTTP_ADDR"]
	harness.Eventually(t, name+" to be ready", func() bool {
		status, _ := ask(t, "GET", base+"/readyz", "")
		return status == http.StatusOK
	})
	return base + "/console/"
}

func ask(t *testing.T, method, url, token string, sent ...string) (status int, body string) {
	request, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(strings.Join(sent, "")))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}
