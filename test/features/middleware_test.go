package features_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
)

func around(name string) func(*service) listener.Middleware {
	return func(s *service) listener.Middleware {
		return func(ctx context.Context, r listener.Record, next func(context.Context) error) error {
			_ = s.note(ctx, name, " ", string(r.Value))
			return next(ctx)
		}
	}
}

func TestMiddlewareRunsFromTheAppInwardsInTheOrderGiven(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		type inner struct{ *service }
		a := start(fx.Supply(s), listener.UseEverywhere(around("app1"), around("app2")),
			listener.For(func() inner { return inner{s} }, listener.Group("service"), listener.Topics("in"),
				listener.On("a", inner.Handle, listener.Use(around("handler")(s))),
				listener.Use(around("one"), around("two")),
				listener.On("b", inner.Handle)))
		a.Send("in", "k", "a", listener.Type("a"))
		s.want("app1 a", "app2 a", "one a", "two a", "handler a", "a")
		a.Send("in", "k", "b", listener.Type("b"))
		s.want("app1 b", "app2 b", "one b", "two b", "b")
	})
}

func TestAPanicInMiddlewareOrAFilterFailsOnlyItsRecord(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.Retry(listener.Backoff{Attempts: 1}), listener.OnEvery((*service).Handle),
			listener.Filter(func(r listener.Record) bool { return r.Key[0] != '-' }),
			listener.Use(func(ctx context.Context, r listener.Record, next func(context.Context) error) error {
				_ = r.Key[1]
				return next(ctx)
			})))
		a.Send("in", nil, "filter")
		a.Send("in", "k", "middleware")
		a.Send("in", "-k", "skipped")
		a.Send("in", "ok", "fine")
		s.want("fine")
		equal(t, []string{"filter", "middleware"}, values(a.DeadLetters("in")))
	})
}

func TestARateLimitIsSharedByAListenersHandlers(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.RateLimit(4), listener.On("0", (*service).Handle), listener.On("1", (*service).Handle)))
		for i := range 13 {
			a.Send("in", i, "x", listener.Type(strconv.Itoa(i%2)))
		}
		equal(t, 1, len(s.take()))
		for range 3 {
			a.Advance(time.Second)
			equal(t, 4, len(s.take()))
		}
	})
}

func TestTheIdleHookWaitsForQuiet(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.OnEvery((*service).Handle), listener.OnIdle(time.Minute, func(s *service, ctx context.Context) error { return s.note(ctx, "idle") })))
		a.Advance(40 * time.Second)
		a.Send("in", "k", "x")
		a.Advance(59 * time.Second)
		s.want("x")
		a.Advance(61 * time.Second)
		s.want("idle", "idle")
	})
}

func TestAPausedListenerStartsNothingNotEvenARetry(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		var control *app.Control
		s.fail(only("bad"))
		a := start(fx.Populate(&control), s.on(listener.RetryTopics(time.Second), listener.OnEvery((*service).Handle)))
		a.Send("in", "k", "bad")
		equal(t, nil, control.Pause("g"))
		a.Send("in", "k", "x")
		a.Advance(time.Minute)
		s.want("bad")
		equal(t, nil, control.Resume("g"))
		a.Advance(0)
		equal(t, 2, len(s.take()))
		equal(t, "no listener is in group h; there are [g g-retry]", control.Pause("h").Error())
	})
}

func TestAPatternTakesNewTopicsButNotItsOwnDeadLetters(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		s.fail(only("bad"))
		a := start(app.Env(map[string]string{"KAFKA_PREFIX": "test."}),
			listener.For(s.self, listener.Group("service"), listener.TopicPattern("in.*"), listener.OnEvery((*service).Handle), listener.Retry(listener.Backoff{Attempts: 1})))
		a.Send("in1", "k", "a")
		a.Send("in2", "k", "bad")
		a.Send("in3", "k", "c")
		s.want("a", "bad", "c")
		equal(t, []string{"bad"}, values(a.DeadLetters("in2")))
	})
}

func TestHeadersThatSpringMappedLoseTheirQuotes(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		type mapped struct {
			At    time.Time `kafka:"header=at"`
			Count int       `kafka:"header=count"`
			Raw   string    `kafka:"header=raw"`
		}
		a := start(s.on(listener.OnEvery(func(s *service, ctx context.Context, m mapped) error { return s.note(ctx, m.At.Year(), m.Count, m.Raw) })))
		a.Send("in", "k", "", header("at", `"2026-03-01T12:00:00Z"`), header("count", "7"), header("raw", `"kept"`),
			header("spring_json_header_types", `{"at":"java.time.Instant","count":"java.lang.Integer"}`))
		s.want(`2026 7"kept"`)
	})
}

func TestARateLimitLetsANewKeyInAmongBusyOnes(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		a := start(s.on(listener.RateLimit(2), listener.OnEvery((*service).Handle)))
		for i := range 24 {
			a.Send("in", i%3, "busy")
		}
		a.Advance(time.Second)
		a.Send("in", "new", "new")
		s.take()
		a.Advance(2 * time.Second)
		s.want("busy", "busy", "busy", "new")
	})
}
