package app

import (
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func newLogger(s *settings) (*zap.Logger, error) {
	if s.rig != nil {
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
