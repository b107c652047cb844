package database_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// inTimeOrder notes each number with its minute's sum so far, and each minute's sum at its end.
func (s *scene) inTimeOrder(options ...listener.Option) fx.Option {
	return listener.For(func(out listener.Output[string], sums state.Windows[int]) *closer {
		return &closer{notary{s, out}, sums}
	}, append(options,
		listener.Group("notes"), listener.Topics("in"), listener.OutOfOrder(10*time.Second), listener.Emits[string]("out"), database.Transactional(), attempts(1),
		state.KeepWindows[int]("sums", state.Windowing{Size: time.Minute}),
		listener.OnEvery(func(c *closer, ctx context.Context, n second) error {
			var soFar int
			err := c.sums.Update(ctx, func(sum int) int { soFar = sum + int(n); return soFar })
			return errors.Join(err, c.note(ctx, fmt.Sprint(n, ":", soFar)))
		}),
		state.OnClose(func(c *closer, ctx context.Context, w state.Window[int]) error {
			return c.note(ctx, fmt.Sprint("sum:", w.Value))
		}))...)
}

// Each run leaves a record that waits for the watermark, and a window that is open.
func TestRepairInTimeOrderWritesOnlyTheMissingRows(t *testing.T) {
	runs := []struct{ sent, notes string }{
		{"", ""},
		{"1 5 3 61 75", "1:1 3:4 5:9 sum:9 61:61"},
		{"70 121 135", "70:131 75:206 sum:206 121:121"},
		{"130 195", "130:251 135:386 sum:386"},
		{"190 255", "190:190 195:385 sum:385"},
	}
	for kind, options := range map[string][]listener.Option{"of topics": nil, "a step": {listener.KeyBy(func(second) string { return "other" })}} {
		for backup := range 3 {
			t.Run(fmt.Sprint(kind, ", backed up after run ", backup), func(t *testing.T) {
				s := newScene(t)
				s.exec(`CREATE UNIQUE INDEX once ON notes (note)`)
				var all []string
				var restore func()
				for i, run := range runs {
					if i == len(runs)-1 {
						restore()
						s.mustRun("repair", "notes", "--yes")
					}
					s.sendToKey(strings.Fields(run.sent)...)
					all = append(all, strings.Fields(run.notes)...)
					stop := s.start(s.inTimeOrder(options...))
					harness.Eventually(t, "a commit", func() bool { return len(s.k.Commits("notes", "in"))+len(s.k.Commits("notes", "notes-repartition")) > 0 })
					s.k.ReadAtLeast("out", len(all))
					must(t, stop())
					want(t, "rows", sorted(s.column(`SELECT note FROM notes`)), sorted(all))
					want(t, "emits", sorted(s.values("out")), sorted(all))
					if i == backup {
						restore = s.backUp()
					}
				}
			})
		}
	}
}
