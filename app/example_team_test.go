package app_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener/listenertest"
)

func ExampleLogTo() {
	handler := slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}})
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	listenertest.New(t, app.LogTo(handler), fx.Invoke(func(log *slog.Logger) { log.Warn("low on paper", "sheets", 3) }))
	// Output: level=WARN msg="low on paper" sheets=3
}

type database struct{ down error }

func (d *database) Ping(context.Context) error { return d.down }

func ExampleReadyWhen() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	db := &database{down: errors.New("no route to host")}
	var mux *http.ServeMux
	listenertest.New(t, fx.Supply(db), app.ReadyWhen("database", (*database).Ping), fx.Populate(&mux))

	for range 2 {
		answer := httptest.NewRecorder()
		mux.ServeHTTP(answer, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/readyz", nil))
		fmt.Print(answer.Code, " ", answer.Body)
		db.down = nil
	}
	// Output:
	// 503 check database fails; the log says why
	// 200 ok
}
