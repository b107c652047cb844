package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// relay copies strings from the topic in to the topic out.
type relay struct{ out listener.Output[string] }

func (r *relay) one(ctx context.Context, s string) error { return r.out.Emit(ctx, "k", s) }

func (r *relay) many(ctx context.Context, all []string) error {
	for _, s := range all {
		if err := r.one(ctx, s); err != nil {
			return fmt.Errorf("relaying: %w", err)
		}
	}
	return nil
}

func (r *relay) each(ctx context.Context, all []string) error {
	for i, s := range all {
		if err := r.one(ctx, s); err != nil {
			return listener.Failed(i, err)
		}
	}
	return nil
}

func (r *relay) careless(ctx context.Context, s string) error {
	_ = r.one(ctx, s)
	return nil
}

func TestOutageNeverDeadLettersGoodRecords(t *testing.T) {
	format, batch := listener.Format(avro.Registered(`"string"`)), listener.Batch{Records: 2}
	plainOut, framedOut := listener.Emits[string]("out"), listener.Emits[string]("out", format)
	framed, plain := []string{"\x00\x00\x00\x00\x01\x02a", "\x00\x00\x00\x00\x01\x02b"}, []string{"a", "b"}
	for name, c := range map[string]struct {
		handler, output listener.Option
		in              []string
	}{
		"read":                {listener.OnEvery((*relay).one, format), plainOut, framed},
		"read a batch":        {listener.OnBatch((*relay).many, batch, format), plainOut, framed},
		"emit":                {listener.OnEvery((*relay).one), framedOut, plain},
		"emit a key":          {listener.OnEvery((*relay).one), listener.Emits[string]("out", listener.KeyFormat(avro.Registered(`"string"`))), plain},
		"emit, error ignored": {listener.OnEvery((*relay).careless), framedOut, plain},
		"emit in a batch":     {listener.OnBatch((*relay).many, batch), framedOut, plain},
		"emit, one failed":    {listener.OnBatch((*relay).each, batch), framedOut, plain},
	} {
		for _, status := range []int{registrytest.Down, http.StatusUnauthorized, http.StatusNotFound, http.StatusInternalServerError} {
			t.Run(fmt.Sprint(name, " ", status), func(t *testing.T) {
				t.Parallel()
				server := registrytest.Start(t)
				server.Add(registrytest.Schema{Text: `"string"`})
				server.Fail(status)
				a := listenertest.New(t, server.Env(), listener.For(func(out listener.Output[string]) *relay { return &relay{out} },
					listener.Group("service"),
					listener.Topics("in"), listener.Retry(listener.Backoff{Attempts: 1}), c.handler, c.output))
				for _, value := range c.in {
					a.Send("in", "k", []byte(value))
				}
				endure(t, a, server, len(c.in))
				var got []string
				for _, m := range listenertest.Emitted[string](a, "out") {
					got = append(got, m.Value)
				}
				if !slices.Equal(got, plain) {
					t.Errorf("it emitted %q", got)
				}
			})
		}
	}
}

// endure lets the outage last, ends it, and waits for n records on the topic out.
func endure(t *testing.T, a *listenertest.App, server *registrytest.Server, n int) {
	t.Helper()
	a.Advance(5 * time.Minute)
	if letters, out := a.DeadLetters("in"), a.Records("out"); len(letters)+len(out) > 0 || len(server.Requests()) == 0 {
		t.Fatalf("during the outage: %d requests, %d emits and %d dead letters", len(server.Requests()), len(out), len(letters))
	}
	server.Fail(0)
	awaitEmits(t, a, n)
}

func awaitEmits(t *testing.T, a *listenertest.App, n int) {
	t.Helper()
	// A failure is remembered for a moment of real time.
	harness.Eventually(t, "the records to go on", func() bool {
		a.Advance(time.Minute)
		return len(a.Records("out"))+len(a.DeadLetters("in")) >= n
	})
	if letters := a.DeadLetters("in"); len(letters) > 0 {
		t.Errorf("a dead letter: %v", letters[0].Failure())
	}
}

func TestProtobufResultWaitsOutAnOutage(t *testing.T) {
	server := registrytest.Start(t)
	server.Fail(http.StatusServiceUnavailable)
	a := listenertest.New(t, server.Env(), listener.For(func() *relay { return nil }, listener.Group("service"), listener.Topics("in"), listener.RetryTopics(time.Second),
		listener.RespondToEvery(func(_ *relay, _ context.Context, s string) (*wrapperspb.StringValue, error) {
			return wrapperspb.String(s), nil
		},
			listener.SendTo("out", listener.Format(protobuf.Registered())))))
	a.Send("in", "k", "a")
	endure(t, a, server, 1)
	if retries := a.Records("in-retry"); len(retries) > 0 {
		t.Errorf("it went to the retry topic: %v", retries)
	}
}

func TestWithoutAutoRegisterEmitsWaitForTheSchema(t *testing.T) {
	server := registrytest.Start(t)
	a := listenertest.New(t, server.Env(), app.Env(map[string]string{"SCHEMA_REGISTRY_AUTO_REGISTER": "false"}),
		listener.For(func(out listener.Output[string]) *relay { return &relay{out} }, listener.Group("service"), listener.Topics("in"),
			listener.OnEvery((*relay).one), listener.Emits[string]("out", listener.Format(avro.Registered(`"string"`)))))
	a.Send("in", "k", "a")
	if a.Advance(5 * time.Minute); len(server.Schemas())+len(a.Records("out")) > 0 {
		t.Fatal("it registered the schema, or emitted without it")
	}
	server.Add(registrytest.Schema{Subject: "out-value", Text: `"string"`})
	awaitEmits(t, a, 1)
}
