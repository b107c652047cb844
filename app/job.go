package app

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"go.uber.org/fx"
)

type job func(context.Context) error

// Job runs a function once the app has started, and stops the app when all its
// jobs have returned or one has failed. The function has the form
//
//	func(ctx context.Context, dependencies...) error
//
// Its dependencies are injected, and ctx ends when the app is told to stop.
func Job(function any) fx.Option {
	t := reflect.TypeOf(function)
	if t == nil || t.Kind() != reflect.Func || t.IsVariadic() || t.NumIn() == 0 || t.In(0) != reflect.TypeFor[context.Context]() ||
		t.NumOut() != 1 || t.Out(0) != reflect.TypeFor[error]() {
		return fx.Error(fmt.Errorf("app.Job needs a func(context.Context, dependencies...) error, not %T", function))
	}
	signature := reflect.FuncOf(slices.Collect(t.Ins())[1:], []reflect.Type{reflect.TypeFor[job]()}, false)
	build := reflect.MakeFunc(signature, func(dependencies []reflect.Value) []reflect.Value {
		dependencies = slices.Clone(dependencies)
		return []reflect.Value{reflect.ValueOf(job(func(ctx context.Context) error {
			results := reflect.ValueOf(function).Call(append([]reflect.Value{reflect.ValueOf(ctx)}, dependencies...))
			err, _ := reflect.TypeAssert[error](results[0])
			return err
		}))}
	})
	return fx.Provide(fx.Annotate(build.Interface(), fx.ResultTags(`group:"headwater.jobs"`)))
}

// untilAllEnd wraps the jobs so that the last to return stops the app.
func (s *service) untilAllEnd(jobs []job) (runs []func(context.Context) error) {
	var ended atomic.Int64
	for _, j := range jobs {
		runs = append(runs, func(ctx context.Context) error {
			err := j(ctx)
			if err == nil && ended.Add(1) == int64(len(jobs)) {
				s.stop()
			}
			return err
		})
	}
	return runs
}
