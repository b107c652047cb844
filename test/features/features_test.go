// Package features_test holds what a listener can declare to its promises.
package features_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// onePartition gives the records of different keys an order.
var onePartition = app.Env(map[string]string{"KAFKA_PARTITIONS": "1"})

type starter func(...fx.Option) *listenertest.App

// both runs a test in memory and through the engine, which must agree.
func both(t *testing.T, test func(t *testing.T, s *service, start starter)) {
	t.Parallel()
	for name, where := range map[string]fx.Option{"memory": fx.Options(), "broker": listenertest.OnBroker()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, &service{t: t}, func(modules ...fx.Option) *listenertest.App {
				return listenertest.New(t, append([]fx.Option{where, onePartition}, modules...)...)
			})
		})
	}
}

// service notes its calls, and fails those that the test says.
type service struct {
	t       *testing.T
	mu      sync.Mutex
	calls   []string
	failing func(value string) bool
}

var errDown = errors.New("it is down")

func (s *service) self() *service { return s }

// on declares a listener of group g on topic in.
func (s *service) on(options ...listener.Option) fx.Option {
	return listener.For(s.self, append(options, listener.Group("g"), listener.Topics("in"))...)
}

func (s *service) fail(failing func(string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failing = failing
}

func always(string) bool { return true }

func only(values ...string) func(string) bool {
	return func(value string) bool { return slices.Contains(values, value) }
}

func (s *service) Handle(_ context.Context, value string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls = append(s.calls, value); s.failing != nil && s.failing(value) {
		return errDown
	}
	return nil
}

func (s *service) note(ctx context.Context, args ...any) error {
	return s.Handle(ctx, fmt.Sprint(args...))
}

// take returns the calls since it was last asked.
func (s *service) take() (calls []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return calls
}

func (s *service) want(calls ...string) {
	s.t.Helper()
	equal(s.t, calls, s.take())
}

// wantInAnyOrder is for the calls of different keys that can run at the same time.
func (s *service) wantInAnyOrder(calls ...string) {
	s.t.Helper()
	equal(s.t, slices.Sorted(slices.Values(calls)), slices.Sorted(slices.Values(s.take())))
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func values(records []listener.Record) (all []string) {
	for _, r := range records {
		all = append(all, string(r.Value))
	}
	return all
}

func header(name, value string) listener.Header {
	return listener.Header{Name: name, Value: []byte(value)}
}
