package engine_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

const consoleToken = "0123456789abcdef"

func newStandbyScene(t *testing.T, mode probe.Mode) *scene {
	t.Parallel()
	s := newScene(t, mode, 4)
	s.env["STATE_STANDBY"], s.env["KAFKA_SESSION_TIMEOUT"], s.env["KAFKA_TRANSACTION_TIMEOUT"] = "true", "2s", "3s"
	return s
}

func restored(r *harness.Replica) float64 { return r.Metric("headwater_restored_entries_total") }

func TestPartitionsMoveToStandbysWithoutARestore(t *testing.T) {
	t.Parallel()
	for _, mode := range []probe.Mode{probe.Stateful, probe.OnDisk} {
		t.Run(string(mode), func(t *testing.T) {
			const keys = 2000
			s := newStandbyScene(t, mode)
			first := s.start()
			s.send(s.records(keys, keys)...)
			s.waitCaughtUp()
			// A standby that is starved of time falls behind, so the load stays far below what a whole restore would read.
			stop := s.loadWhen(250*time.Millisecond, func(context.Context) bool { return true })

			// Each of them gets partitions from another that goes on, from one that leaves, or from one that dies.
			second := s.start()
			s.waitWorking(first, second)
			second.Stop()
			s.waitWorking(first)
			third := s.start()
			s.waitWorking(first, third)
			// What was written while a partition moved may be read by its restore.
			if n := restored(first) + restored(third); n > keys/4 {
				t.Errorf("the restores have read %v entries", n)
			}
			first.Kill()
			s.WaitBalanced(probe.Group, probe.In, 1)
			stop()
			s.send(s.records(keys, keys)...)
			s.waitCaughtUp()
			if n := restored(third); n > keys/4 {
				t.Errorf("the restores after a crash have read %v entries", n)
			}
			s.wantExactOutput()
		})
	}
}

func TestErasedKeyIsNotInTheStandbyThatTakesOver(t *testing.T) {
	s := newStandbyScene(t, probe.Timed)
	owner := s.start(env{"CONSOLE_TOKEN": consoleToken})
	s.Produce(probe.In, harness.Record("ada", `{"seq":1}`), harness.Record("bob", `{"seq":2}`))
	s.waitCaughtUp()
	// It stays out of the group, since one of its standbys cannot catch up.
	open := s.Begin().ProduceTo(changelog, kafka.Partitioners[0].Of([]byte("ada"), 4)^1, harness.Record("1/count/1:x/", "1"))
	heir := s.launch()
	s.waitMetric(heir, 1, "headwater_standby_lag_offsets")
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+owner.Addr+"/console/listeners/probe/erase",
		strings.NewReader(fmt.Sprintf(`{"key":%q}`, base64.StdEncoding.EncodeToString([]byte("ada")))))
	request.Header.Set("Authorization", "Bearer "+consoleToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusNoContent {
		t.Fatal(response, err)
	}
	open.Abort()
	owner.Kill()
	heir.WaitReady()
	s.Produce(probe.In, harness.Record("ada", `{"seq":3}`), harness.Record("bob", `{"seq":4}`))
	for _, r := range s.ReadAtLeast(probe.Out, 4) {
		if want := map[bool]string{true: `"count":2`, false: `"count":1`}[strings.Contains(string(r.Value), `"seq":4`)]; !strings.Contains(string(r.Value), want) {
			t.Errorf("%s has %s", r.Key, r.Value)
		}
	}
	if n := restored(heir); n > 0 {
		t.Errorf("it has restored %v entries, and so not used its standby", n)
	}
}

func TestNewReplicaWaitsForItsStateUntilItsDeadlineOrUntilItIsNeeded(t *testing.T) {
	s := newStandbyScene(t, probe.Stateful)
	owner := s.start()
	s.send(s.records(20, 20)...)
	s.waitCaughtUp()
	// No standby gets past this.
	open := s.Begin().ProduceTo(changelog, 0, harness.Record("1/count/1:x/", "1"))
	waiting := s.launch()
	s.waitMetric(waiting, 1, "headwater_standby_lag_offsets")
	if status, why := waiting.Get("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(why, "warming up") || len(s.Members(probe.Group)) != 1 {
		t.Errorf("it answers %d %s, and the group has %d members", status, why, len(s.Members(probe.Group)))
	}
	impatient := s.start(env{"STATE_WARM_UP": "200ms"})
	impatient.WaitOutput("STATE_WARM_UP has passed")
	impatient.Stop()
	owner.Stop()
	waiting.WaitReady()
	open.Abort()
	s.send(s.records(20, 20)...)
	s.waitCaughtUp()
	s.wantExactOutput()
}
