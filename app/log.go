package app

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"
	"go.uber.org/zap/zapcore"

	"github.com/headwater/headwater/internal/ops/slogcore"
)

// LogTo sends all of the app's lines to a handler, in place of LOG_LEVEL and LOG_FORMAT.
// For a zap logger of your own, pass fx.Replace(logger) or an fx.Decorate to [Run].
//
// If a module provides its own *slog.Logger, constructors get that one.
func LogTo(handler slog.Handler) fx.Option {
	if handler == nil {
		return fx.Error(errors.New("app.LogTo needs a handler, not nil"))
	}
	return fx.Supply(&logHandler{handler})
}

// logHandler keeps that of LogTo apart from any that the modules provide for themselves.
type logHandler struct{ slog.Handler }

type loggerParams struct {
	fx.In

	Settings *settings
	Handler  *logHandler `optional:"true"`
}

func newLogger(p loggerParams) (*zap.Logger, error) {
	s := p.Settings
	if p.Handler != nil {
		return zap.New(slogcore.New(p.Handler.Handler)), nil
	} else if s.rig != nil {
		return s.rig.Log, nil
	}
	config := zap.NewProductionConfig()
	config.Level.SetLevel(zapcore.Level(s.LogLevel))
	config.Encoding = s.LogFormat
	config.DisableCaller, config.DisableStacktrace = true, true
	config.EncoderConfig.EncodeTime = zapcore.TimeEncoderOfLayout(time.RFC3339Nano)
	config.EncoderConfig.EncodeDuration = zapcore.StringDurationEncoder
	// Sampling would silently drop lines about single records.
	config.Sampling = nil
	return config.Build()
}

// newSlogLogger writes where the app does. Only a decorator of the app's logger can ask so
// early that it gets the undecorated one.
func newSlogLogger(s *service, undecorated *zap.Logger) *slog.Logger {
	log := cmp.Or(s.log, undecorated)
	return slog.New(zapslog.NewHandler(log.Core(), zapslog.WithName(log.Name()), zapslog.AddStacktraceAt(math.MaxInt)))
}

// useLogger runs among the modules, to get the logger as they have decorated it.
func (s *service) useLogger(log *zap.Logger) {
	s.log = log
	log.Info("starting", zap.String("version", buildVersion()))
	if s.settings.Kafka.GroupProtocol == kip848 && s.settings.vars["KAFKA_SESSION_TIMEOUT"] != "" {
		log.Warn("KAFKA_SESSION_TIMEOUT has no effect with KAFKA_GROUP_PROTOCOL=consumer: the broker sets the session timeout")
	}
}
