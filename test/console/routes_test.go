package console_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/fx"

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
			for _, route := range []string{"POST listeners/billing/resume", "POST listeners/billing/pause", "GET listeners/billing/letters/" + k.Name("orders-dlt"), "GET pprof/heap", "GET pprof/cpu?seconds=1"} {
				method, path, _ := strings.Cut(route, " ")
				if code, body := ask(t, method, console+path, tc.given); tc.refusal != 0 && code != tc.refusal || tc.refusal == 0 && code >= 300 {
					t.Errorf("%s: %d %.100s", route, code, body)
				}
			}
			for _, route := range []string{"letters/orders-dlt/replay", "letters/orders-dlt/dismiss", "stuck/orders/0/0/dead-letter", "state"} {
				if code, _ := ask(t, "POST", console+"listeners/billing/"+route, tc.given); tc.refusal != 0 && code != tc.refusal {
					t.Errorf("%s: %d", route, code)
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
		// Its own partitions are in its report too.
		return strings.Count(status, `"owner":"a"`) == 6 && strings.Count(status, `"owner":"b"`) == 3 && strings.Contains(status, `"id":"b","unasked":"replicas ask`)
	})
	for _, address := range []string{off, strings.TrimSuffix(off, "console/")} {
		if code, _ := ask(t, "GET", address, ""); code != http.StatusNotFound {
			t.Errorf("a console that is off answers %d", code)
		}
	}
}

func TestAServiceKeepsARootRouteOfItsOwn(t *testing.T) {
	t.Parallel()
	console := start(t, harness.NewKafka(t), "a", nil, fx.Invoke(func(mux *http.ServeMux) {
		mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	}))
	if code, _ := ask(t, "GET", strings.TrimSuffix(console, "console/"), ""); code != http.StatusTeapot {
		t.Errorf("the root answers %d", code)
	}
}

func TestThePeersTokenAloneGivesNoRecordsAndNoControl(t *testing.T) {
	t.Parallel()
	for name, consoleToken := range map[string]string{"with no console token": "", "with another": "another-console-token"} {
		t.Run(name, func(t *testing.T) { wantLocked(t, consoleToken) })
	}
}

func wantLocked(t *testing.T, consoleToken string) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	start(t, k, "locked", map[string]string{"PEER_TOKEN": linked["PEER_TOKEN"], "CONSOLE_TOKEN": consoleToken}, module)
	k.WaitBalanced("billing", "orders", 1)
	console := start(t, k, "open", linked, module)
	k.Produce("orders", harness.Record("private-key", "private-note", "event-type", "order.refunded"))
	var status string
	harness.Eventually(t, "the other's stuck key", func() bool {
		_, status = ask(t, "GET", console+"status", token)
		return strings.Contains(status, `"cause":"HandlerError"`) && strings.Contains(status, `"owner":"locked@`)
	})
	if strings.Contains(status, "private-") {
		t.Errorf("the status is %s", status)
	}
	for route, want := range map[string]string{
		"pause?replica=" + regexp.MustCompile(`locked@[^"]+`).FindString(status): "no CONSOLE_TOKEN",
		"stuck/" + k.Name("orders") + "/0/0/dead-letter":                         "no CONSOLE_TOKEN",
		"pause?replica=stranger@https://" + harness.FreeAddr(t):                  "not in the group",
	} {
		if code, body := ask(t, "POST", console+"listeners/billing/"+route, token); code < 400 || !strings.Contains(body, want) {
			t.Errorf("%s: %d %s", route, code, body)
		}
	}
}

func TestOnlyTheConfirmedDeadLettersAreReplayed(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	console := start(t, k, "a", linked, module)
	letters, refuse := console+"listeners/billing/letters/"+k.Name("orders-dlt"), func(key string) {
		k.Produce("orders", harness.Record(key, "refuse", "event-type", "order.refunded"))
	}
	refuse("seen")
	k.ReadAtLeast("orders-dlt", 1)
	_, listing := ask(t, "GET", letters, token)
	ends := regexp.MustCompile(`"ends":{.*?}`).FindString(listing)
	refuse("later")
	k.ReadAtLeast("orders-dlt", 2)
	// A cause is a header's text, which anyone who writes to the topic can choose.
	k.Produce("orders-dlt", harness.Record("k", "v", "kafka_dlt-original-consumer-group", k.Name("billing"), "kafka_dlt-exception-fqcn", "private-cause"),
		harness.Record("k", "v", "kafka_dlt-original-consumer-group", k.Name("audit")))
	harness.Eventually(t, "three letters, and nothing from them", func() bool {
		_, status := ask(t, "GET", console+"status", "")
		return strings.Contains(status, `"count":3`) && !strings.Contains(status, "private-")
	})
	ask(t, "POST", console+"listeners/billing/pause", token)

	for _, step := range []struct {
		body string
		want int
	}{
		{`{` + ends + `}`, http.StatusBadRequest},
		{`{"count":2,` + ends + `}`, http.StatusConflict},
		{`{"count":3}`, http.StatusConflict},
		{`{"count":1,` + ends + `}`, http.StatusOK},
		{`{"count":1,"ids":["0:0"]}`, http.StatusConflict},
	} {
		if code, body := ask(t, "POST", letters+"/replay", token, step.body); code != step.want {
			t.Errorf("%s: %d %s", step.body, code, body)
		}
	}
	if all := k.Read("orders"); len(all) != 3 || string(all[2].Key) != "seen" {
		t.Errorf("the topic has %d records", len(all))
	}
}
