package api_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// controlled starts an app, and returns its control.
func controlled(t *testing.T, k *harness.Kafka, module fx.Option) *app.Control {
	controls := make(chan *app.Control, 1)
	start(t, k, module, app.Job(func(ctx context.Context, c *app.Control) error {
		controls <- c
		<-ctx.Done()
		return nil
	}))
	return <-controls
}

func TestAListenerOnDemandJoinsItsGroupOnlyWhenResumed(t *testing.T) {
	t.Parallel()
	k, n := harness.NewKafka(t), &notebook{}
	k.CreateTopic("in", 1)
	k.Produce("in", harness.Record("k", "waiting"))
	var mux *http.ServeMux
	control := controlled(t, k, fx.Options(fx.Populate(&mux),
		listener.For(n.self, listener.Group("late"), listener.Topics("in"), listener.OnEvery(note[string]), listener.OnDemand()),
		listener.For(new(notebook).self, listener.Group("early"), listener.Topics("in"), listener.OnEvery(note[string])),
	))
	k.WaitCaughtUp("early", "in")
	probe := httptest.NewRecorder()
	if mux.ServeHTTP(probe, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/readyz", nil)); probe.Code != http.StatusOK {
		t.Errorf("the app is not ready: %s", probe.Body)
	}
	if len(k.Members("late")) > 0 || !control.Paused("late") {
		t.Fatal("it has started by itself")
	}
	if err := control.Resume("late"); err != nil {
		t.Fatal(err)
	}
	wantNotes(t, n, "waiting")
}

func TestARunningListenerSeeksToAnOffsetOrATime(t *testing.T) {
	t.Parallel()
	for name, guarantee := range map[string][]listener.Option{"at least once": nil, "exactly once": {listener.ExactlyOnce()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k, n, began := harness.NewKafka(t), &notebook{}, time.Now().Add(-time.Hour)
			k.CreateTopic("in", 1)
			for i := range 3 {
				k.Produce("in", &kgo.Record{Value: fmt.Append(nil, i), Timestamp: began.Add(time.Duration(i) * time.Minute)})
			}
			control := controlled(t, k, listener.For(n.self, append(guarantee, listener.Group("g"), listener.Topics("in"), listener.OnEvery(note[string]))...))
			want := []any{"0", "1", "2"}
			then := func(err error, more ...any) {
				t.Helper()
				if want = append(want, more...); err != nil {
					t.Fatal(err)
				}
				wantNotes(t, n, want...)
			}
			then(nil)
			then(control.SeekToOffset(t.Context(), "g", listener.Partition{Topic: "in"}, 2), "2")
			then(control.SeekToTime(t.Context(), "g", began.Add(time.Second)), "1", "2")
			then(control.SeekToTime(t.Context(), "g", time.Time{}), "0", "1", "2")

			then(control.Pause("g"))
			k.Produce("in", harness.Record("k", "skipped"))
			then(errors.Join(control.SeekToTime(t.Context(), "g", time.Now().Add(time.Hour)), control.Resume("g")))
			k.Produce("in", harness.Record("k", "next"))
			then(nil, "next")
			for complaint, err := range map[string]error{
				"runs from 0 to 5": control.SeekToOffset(t.Context(), "g", listener.Partition{Topic: "in"}, 9),
				"is not assigned":  control.SeekToOffset(t.Context(), "g", listener.Partition{Topic: "in", Partition: 1}, 0),
			} {
				if err == nil || !strings.Contains(err.Error(), complaint) {
					t.Errorf("got %v, want %q in it", err, complaint)
				}
			}
		})
	}
}

func TestFixedPartitionsAreReadWithNoGroupAndResumeFromTheirCommits(t *testing.T) {
	t.Parallel()
	k, n := harness.NewKafka(t), &notebook{}
	k.CreateTopic("in", 4)
	module := fx.Options(app.Env(map[string]string{"MINE": " 1-2 "}),
		listener.For(n.self, listener.Group("g"), listener.Topics("in"), listener.Partitions("${MINE}"), listener.OnEvery(note[string])))
	var want []any
	for run := range int64(2) {
		stop := start(t, k, module)
		for p := range int32(4) {
			if k.ProduceTo("in", p, harness.Record("k", fmt.Sprint(run, "/", p))); p == 1 || p == 2 {
				want = append(want, fmt.Sprint(run, "/", p))
				wantNotes(t, n, want...)
			}
		}
		if len(k.Members("g")) > 0 {
			t.Error("it has joined the group")
		}
		stop()
		if commits := k.Commits("g", "in"); len(commits) != 2 || commits[2].At != run+1 || !strings.HasPrefix(commits[2].Metadata, "hw1:") {
			t.Fatalf("the commits are %+v", commits)
		}
	}
}
