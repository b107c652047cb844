package listener_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// transcript keeps what an app under test logs.
type transcript struct {
	testing.TB
	text strings.Builder
}

func (s *transcript) Logf(format string, args ...any) { fmt.Fprintf(&s.text, format, args...) }

func TestLogNamesTheRecordAndKeepsItsKeyAsText(t *testing.T) {
	logged := &transcript{TB: t}
	a := listenertest.New(logged, app.Env(map[string]string{"KAFKA_PARTITIONS": "1"}), listener.For(func() *struct{} { return &struct{}{} },
		listener.Group("g"), listener.Topics("in"),
		listener.OnEvery(func(_ *struct{}, ctx context.Context, _ string) error {
			listener.Log(ctx).Warn("seen")
			return nil
		})))
	a.Send("in", "first", "text")
	a.Send("in", "two\nlines", "text")

	want := `"topic": "in", "partition": 0, "offset": 1, "key": "two\nlines"}`
	if got := logged.text.String(); !strings.Contains(got, want) {
		t.Errorf("the log lacks %s:\n%s", want, got)
	}
}
