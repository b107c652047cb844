package franz

import (
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// repeatAfter is how long a warning is demoted once it has been logged. In an outage
// the library repeats it with every attempt.
const repeatAfter = 30 * time.Second

// logger routes the library's logs to zap.
type logger struct {
	log *zap.Logger
	// warnFrom is the least severe of the library's levels that counts as a warning.
	warnFrom kgo.LogLevel

	mu sync.Mutex
	// warned is keyed by message, of which the library has a fixed set.
	warned map[string]time.Time
}

// newLogger takes a syslog level, as librdkafka does.
func newLogger(log *zap.Logger, syslogLevel int32) *logger {
	const syslogError, syslogWarning = 3, 4
	l := &logger{log: log, warned: map[string]time.Time{}}
	if syslogLevel >= syslogWarning {
		l.warnFrom = kgo.LogLevelWarn
	} else if syslogLevel == syslogError {
		l.warnFrom = kgo.LogLevelError
	}
	return l
}

// Level leaves out the library's debug lines, which trace each request.
func (l *logger) Level() kgo.LogLevel {
	if l.log.Core().Enabled(zap.DebugLevel) {
		return kgo.LogLevelInfo
	}
	return l.warnFrom
}

// Log takes names and values in turn.
func (l *logger) Log(level kgo.LogLevel, message string, pairs ...any) {
	entry := l.log.Check(l.levelOf(level, message), "franz-go: "+message)
	if entry == nil {
		return
	}
	var fields []zap.Field
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		fields = append(fields, zap.String(fmt.Sprint(pairs[0]), fmt.Sprint(pairs[1])))
	}
	entry.Write(fields...)
}

func (l *logger) levelOf(level kgo.LogLevel, message string) zapcore.Level {
	if level > l.warnFrom {
		return zap.DebugLevel
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if at, ok := l.warned[message]; ok && time.Since(at) < repeatAfter {
		return zap.DebugLevel
	}
	l.warned[message] = time.Now()
	return zap.WarnLevel
}
