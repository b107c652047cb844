package app_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zaptest/observer"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type scribe struct{ log *slog.Logger }

func (s scribe) note(ctx context.Context, text string) error {
	s.log.InfoContext(ctx, "through slog")
	listener.Log(ctx).Info(text)
	return nil
}

func scribes(options ...listener.Option) fx.Option {
	return listener.For(func(log *slog.Logger) scribe { return scribe{log} }, append(options, listener.Topics("in"), listener.OnEvery(scribe.note))...)
}

func TestAllLinesGoToTheTeamsLogger(t *testing.T) {
	for name, use := range map[string]func(*zap.Logger) fx.Option{
		"Replace":  func(own *zap.Logger) fx.Option { return fx.Replace(own) },
		"Decorate": func(own *zap.Logger) fx.Option { return fx.Decorate(func(*zap.Logger) *zap.Logger { return own }) },
		"LogTo":    func(own *zap.Logger) fx.Option { return app.LogTo(zapslog.NewHandler(own.Core())) },
	} {
		core, logs := observer.New(zap.InfoLevel)
		var control *app.Control
		listenertest.New(t, scribes(listener.Group("g")), use(zap.New(core)), fx.Populate(&control)).Send("in", "ada", "handled")
		if err := control.Pause("g"); err != nil {
			t.Fatal(err)
		}
		for _, message := range []string{"starting", "created topic", "switched", "through slog"} {
			if logs.FilterMessage(message).Len() == 0 {
				t.Errorf("%s: no line says %q", name, message)
			}
		}
		if lines := logs.FilterMessage("handled").All(); len(lines) != 1 || lines[0].ContextMap()["key"] != "ada" || lines[0].Level != zap.InfoLevel {
			t.Errorf("%s: the handler logged %v", name, lines)
		}
	}
}

func TestModulesKeepASlogLoggerOfTheirOwn(t *testing.T) {
	own := slog.New(slog.DiscardHandler)
	var got *slog.Logger
	if listenertest.New(t, fx.Module("own", fx.Supply(own)), fx.Populate(&got)); got != own {
		t.Error("the app's logger was injected")
	}
}

func TestWhatTheAppHasAlreadyIsRefusedWithAdvice(t *testing.T) {
	for want, module := range map[string]fx.Option{
		"fx.Replace":            fx.Supply(zap.NewNop()),
		"app.ReadyWhen":         fx.Invoke(func(mux *http.ServeMux) { mux.Handle("GET /readyz", http.NotFoundHandler()) }),
		"the app's own route":   fx.Invoke(func(mux *http.ServeMux) { mux.Handle("/readyz", http.NotFoundHandler()) }),
		"listener.AlsoProduces": fx.Options(listener.Produces[int]("a"), listener.Produces[int]("b")),
	} {
		err := app.RunContext(t.Context(), module, app.Env(map[string]string{"HTTP_ADDR": "off", "LOG_LEVEL": "error"}), app.Job(func(context.Context) error { return nil }))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %s", err, want)
		}
	}
}
