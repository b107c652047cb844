package listenertest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/headwater/headwater/internal/process/failure"
)

// hinting adds to the app's log what only a test needs to be told.
type hinting struct {
	zapcore.Core
	app *App
}

func (a *App) withHints(core zapcore.Core) zapcore.Core { return hinting{core, a} }

func (h hinting) With(fields []zap.Field) zapcore.Core { return hinting{h.Core.With(fields), h.app} }

func (h hinting) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if h.Enabled(entry.Level) {
		return checked.AddCore(entry, h)
	}
	return checked
}

func (h hinting) Write(entry zapcore.Entry, fields []zap.Field) error {
	// Only under Lateness does the clock make a record late.
	byTheClock := func(f zap.Field) bool { return f.Key == "error" && strings.Contains(f.String, "listener.Lateness") }
	if slices.ContainsFunc(fields, zap.String("cause", string(failure.Late)).Equals) && slices.ContainsFunc(fields, byTheClock) {
		entry.Message += fmt.Sprintf(": it is late by the test's clock, which stands at %s; take event times from a.Now(), and let time pass with a.Advance",
			h.app.Now().UTC().Format(time.RFC3339))
	}
	return h.Core.Write(entry, fields)
}
