package process

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
)

const (
	// LogInterval is how often [Dispatcher.LogCounts] is to be called. Within one, a kind of failure
	// gets maxLines, and the rest are counted.
	LogInterval = 10 * time.Second
	maxLines    = 20

	maxErrorBytes = 2 << 10
	maxStackBytes = 8 << 10
)

// failureLog keeps an outage, in which every record fails, from flooding the log.
type failureLog struct {
	log *zap.Logger

	mu sync.Mutex
	// kinds counts the failures of this interval.
	kinds map[logKind]int
}

type logKind struct {
	level   zapcore.Level
	message string
	cause   failure.Kind
	handler *plan.Handler
}

func (l *failureLog) write(level zapcore.Level, message string, t *Task, failed *failure.Error, more ...zap.Field) {
	kind := logKind{level, message, failed.Kind, t.handler}
	l.mu.Lock()
	l.kinds[kind]++
	n := l.kinds[kind]
	l.mu.Unlock()
	if n <= maxLines {
		l.log.Log(level, message, fields(t, failed, more...)...)
	}
}

// LogCounts says how many failures were left out of the log, and begins a new interval.
func (d *Dispatcher) LogCounts() {
	l := &d.failures
	l.mu.Lock()
	kinds := l.kinds
	l.kinds = map[logKind]int{}
	l.mu.Unlock()
	for kind, n := range kinds {
		if n > maxLines {
			l.log.Log(kind.level, "more failures than were logged", zap.String("about", kind.message), zap.String("cause", string(kind.cause)),
				zap.String("handler", cmp.Or(kind.handler, new(plan.Handler)).Name), zap.Int("count", n-maxLines))
		}
	}
}

func fields(t *Task, failed *failure.Error, more ...zap.Field) []zap.Field {
	fields := append(call.Fields(t.Record), zap.String("cause", string(failed.Kind)), zap.Int("attempts", t.failures),
		zap.String("error", clip(failed.Error(), maxErrorBytes)))
	if failed.Stack != nil && !t.stackLogged {
		t.stackLogged = true
		fields = append(fields, zap.String("stack", clip(string(failed.Stack), maxStackBytes)))
	}
	return append(fields, more...)
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… (%d bytes)", strings.ToValidUTF8(text[:limit], ""), len(text))
}
