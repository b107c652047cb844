package api_test

import (
	"context"
	"strings"
	"testing"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// relay is a service that emits what it gets.
type relay struct{ out listener.Output[string] }

func newRelay(out listener.Output[string]) *relay { return &relay{out} }

func (r *relay) pass(ctx context.Context, text string) error { return r.out.Emit(ctx, "k", text) }

func TestListenersAndProducersCanUseDifferentClusters(t *testing.T) {
	t.Parallel()
	home, far := harness.NewKafka(t), harness.NewKafka(t, harness.Private())
	far.Prefix = home.Prefix
	home.CreateTopic("in", 1)
	home.Produce("in", harness.Record("k", "there and back"))
	start(t, home, app.Env(map[string]string{"KAFKA_FAR_BROKERS": far.Brokers}),
		listener.For(newRelay, listener.Group("there"), listener.Topics("in"), listener.Emits[string]("far/in"), listener.OnEvery((*relay).pass)),
		listener.For(newRelay, listener.Group("back"), listener.Topics("far/in"), listener.Emits[string]("out"), listener.OnEvery((*relay).pass)),
		listener.Produces[string]("far/notes"),
		app.Job(func(ctx context.Context, notes listener.Producer[string]) error {
			err := notes.Send(ctx, "", "hello")
			<-ctx.Done()
			return err
		}))
	wantValues(t, home.ReadAtLeast("out", 1), "there and back")
	wantValues(t, far.ReadAtLeast("notes", 1), "hello")
	wantValues(t, far.Read("in"), "there and back")
	wantValues(t, home.Read("in"), "there and back")
	far.WaitCaughtUp("back", "in")
}

func TestClusterWithoutSettingsIsNamed(t *testing.T) {
	t.Parallel()
	err := app.RunContext(t.Context(), settings(harness.NewKafka(t)), listener.Produces[string]("far/notes"))
	if err == nil || !strings.HasPrefix(err.Error(), "KAFKA_FAR_BROKERS: required") {
		t.Errorf("got %v", err)
	}
}
