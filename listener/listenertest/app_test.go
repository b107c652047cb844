package listenertest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// failing keeps why a test would have failed.
type failing struct {
	testing.TB
	why string
}

func (f *failing) Fatalf(format string, args ...any) {
	f.why = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAMisspeltNameFailsTheTestInsteadOfGivingNothing(t *testing.T) {
	for want, use := range map[string]func(*listenertest.App){
		"no listener reads topic paymnts": func(a *listenertest.App) { a.Send("paymnts", "k", 1) },
		"does not use topic recipts":      func(a *listenertest.App) { a.Records("recipts") },
		"does not use topic paymnts-dlt":  func(a *listenertest.App) { a.DeadLetters("paymnts") },
		`0 listeners have state "blance"`: func(a *listenertest.App) { listenertest.Value[int](a, "blance", "k") },
		"is too large for topic payments": func(a *listenertest.App) { a.Send("payments", "k", make([]byte, 2<<20)) },
	} {
		f, done := &failing{TB: t}, make(chan struct{})
		go func() {
			defer close(done)
			use(listenertest.New(f, Module))
		}()
		if <-done; !strings.Contains(f.why, want) {
			t.Errorf("got %q, want %q in it", f.why, want)
		}
	}
}

// BenchmarkSend takes a record through routing, decoding, state and an emit.
func BenchmarkSend(b *testing.B) {
	a := listenertest.New(b, Module, fx.Replace(Fee(0)))
	b.ReportAllocs()
	for b.Loop() {
		a.Send("payments", "ada", 1, listener.Type("paid"))
	}
	a.Advance(time.Second)
}
