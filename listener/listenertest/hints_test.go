package listenertest_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// logging keeps a test's log.
type logging struct {
	testing.TB
	mu  sync.Mutex
	log strings.Builder
}

func (l *logging) Logf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintf(&l.log, format+"\n", args...)
}

type sale struct{ At time.Time }

func (s sale) EventTime() time.Time { return s.At }

type till struct{}

func (till) Sold(context.Context, sale) error { return nil }

func TestARecordThatTheClockMakesLateSuggestsNow(t *testing.T) {
	byKey := listener.KeyBy(func(sale) string { return "shop" })
	for name, c := range map[string]struct {
		options []listener.Option
		hinted  bool
	}{
		"Lateness":   {[]listener.Option{listener.Lateness(time.Second)}, true},
		"a step":     {[]listener.Option{listener.Lateness(time.Second), byKey}, true},
		"OutOfOrder": {[]listener.Option{listener.OutOfOrder(time.Second)}, false},
	} {
		l := &logging{TB: t}
		options := append(c.options, listener.Group("till"), listener.Topics("sales"), listener.OnEvery(till.Sold))
		a := listenertest.New(l, listener.For(func() till { return till{} }, options...), app.Env(map[string]string{"KAFKA_PARTITIONS": "1"}))
		a.Send("sales", "k", sale{a.Now()})
		a.Send("sales", "k", sale{time.Date(2020, 3, 1, 8, 0, 0, 0, time.UTC)})
		if letters := a.DeadLetters("sales"); len(letters) != 1 {
			t.Errorf("%s: got %d dead letters", name, len(letters))
		}
		if a.Stop(); strings.Contains(l.log.String(), "take event times from a.Now()") != c.hinted {
			t.Errorf("%s: the log is\n%s", name, &l.log)
		}
	}
}
