package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestOnlyTheTokenShowsRecordsOrChangesAnything(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		set, given string
		refusal    int
	}{
		"no token is set": {"", token, http.StatusForbidden},
		"none is given":   {token, "", http.StatusUnauthorized},
		"a wrong one":     {token, token + "x", http.StatusUnauthorized},
		"the right one":   {token, token, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := harness.NewKafka(t)
			console := start(t, k, "a", map[string]string{"CONSOLE_TOKEN": tc.set}, module)
			k.Produce("orders", harness.Record("private-key", "private-note", "event-type", "order.refunded"))
			var status string
			harness.Eventually(t, "a stuck key and its lag", func() bool {
				_, status = ask(t, "GET", console+"status", tc.given)
				return strings.Contains(status, `"cause":"HandlerError"`) && strings.Contains(status, `"owner":"a","lag":1,`)
			})
			if shown := strings.Count(status, "private-"); tc.refusal != 0 && shown > 0 || tc.refusal == 0 && shown != 3 || strings.Contains(status, token) {
				t.Errorf("the status is %s", status)
			}
			for _, route := range []string{"POST listeners/billing/resume", "POST listeners/billing/pause", "GET pprof/heap", "GET pprof/cpu?seconds=1"} {
				method, path, _ := strings.Cut(route, " ")
				if code, body := ask(t, method, console+path, tc.given); tc.refusal != 0 && code != tc.refusal || tc.refusal == 0 && code >= 300 {
					t.Errorf("%s: %d %.100s", route, code, body)
				}
			}
			if _, status = ask(t, "GET", console+"status", ""); strings.Contains(status, `"paused":true`) != (tc.refusal == 0) {
				t.Errorf("after a pause, the status is %s", status)
			}
		})
	}
}

func TestEachReplicaShowsTheOwnersOfAllPartitions(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	console := start(t, k, "a", nil, module)
	off := start(t, k, "b", map[string]string{"CONSOLE_ENABLED": "false"}, module)
	harness.Eventually(t, "three partitions each", func() bool {
		_, status := ask(t, "GET", console+"status", "")
		return strings.Count(status, `"owner":"a"`) == 3 && strings.Count(status, `"owner":"b"`) == 3
	})
	if code, _ := ask(t, "GET", off, ""); code != http.StatusNotFound {
		t.Errorf("a console that is off answers %d", code)
	}
}

func TestARestoreShowsItsProgress(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	k.CreateTopic("billing-changelog", 1, "cleanup.policy=compact")
	k.SetCommit("billing", "orders", 0, 0, "")
	k.Produce("billing-changelog", harness.Record("1/total/1:a/", "1"))
	// The restore stops halfway, at this open transaction.
	open := k.Begin().Produce("billing-changelog", harness.Record("1/total/1:b/", "2"))
	console := start(t, k, "a", nil, module)
	shows := func(text string) {
		harness.Eventually(t, text, func() bool {
			_, status := ask(t, "GET", console+"status", "")
			return strings.Contains(status, text)
		})
	}
	shows(`"state":"loading","restored":0.5`)
	open.Abort()
	shows(`"state":"running"`)
}
