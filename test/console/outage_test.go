package console_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestThePageMarksWhatIsOldWhenAReplicaOrTheBrokerFails(t *testing.T) {
	t.Parallel()
	b, k := openBrowser(t), harness.NewKafka(t, harness.Private())
	k.CreateTopic("kongo.events", 2)
	launch := func(name, address string) *harness.Replica {
		env := map[string]string{"KAFKA_CLIENT_ID": name, "HTTP_ADDR": address}
		if name == "second" {
			// Once killed, it must stay in the group long enough to be seen silent.
			env["KAFKA_SESSION_TIMEOUT"] = "20s"
		}
		maps.Copy(env, linked)
		return k.StartReplica(harness.Build(t, "./cmd/kongo"), env, "check").WaitReady()
	}
	first := launch("first", harness.FreeAddr(t))
	b.open("http://" + first.Addr)
	b.unlock()
	b.waitFor(`kongo\s+running`)
	b.click("#switch-kongo-first")
	b.waitFor("paused on first")
	backlog := make([]*kgo.Record, 100)
	for i := range backlog {
		backlog[i] = harness.Record("truck-1", "")
	}
	k.Produce("kongo.events", backlog...)
	b.waitFor("Lag of the group: 100\n")

	t.Log("the broker stops")
	k.StopBroker()
	b.waitFor("Kafka does not answer", `kongo\s+no broker`, `unknown \(was 100, \d+ s ago`, `Partitions, \d+ s ago`, `Who owns what, \d+ s ago`, `0 waiting, \d+ s ago`, `first \(this one\)\s+ready`)
	b.inspect("broker-down")
	evaluate[any](b, `window.drawn = document.querySelectorAll(".lag polyline").length`)
	k.StartBroker()
	b.waitFor("Lag of the group: 100\n")
	b.require("the chart has a gap", `document.querySelectorAll(".lag polyline").length > drawn`)
	b.lacks("Kafka does not answer")

	t.Log("the replica hangs")
	// The time runs from the last answer, which is the worst case. A starved browser gets further tries.
	var delays []float64
	for len(delays) == 0 || slices.Min(delays) > 3000 {
		if len(delays) == 3 {
			t.Fatalf("a hang was marked after %v ms", delays)
		}
		b.waitRedrawn()
		evaluate[any](b, `(window.delay = 0, new MutationObserver(() => delay = document.querySelector(".banner .alert") ? delay || performance.now() - `+statuses+`.at(-1).responseEnd : 0)
			.observe(document.querySelector(".banner"), {childList: true}))`)
		first.Freeze()
		b.waitUntil("delay")
		delays = append(delays, evaluate[float64](b, "delay"))
		first.Thaw()
		b.waitUntil(`!document.querySelector(".banner .alert")`)
	}

	t.Log("another replica is killed")
	second := launch("second", harness.FreeAddr(t))
	b.waitFor(`second\s+ready`, `Who owns what.*second\s+partition [01]\s`)
	second.Freeze()
	b.click("#switch-kongo-second")
	b.waitUntil(`/second has not answered.*If it wakes before \d\d:/.test(document.querySelector(".owners [data-key^=second] .action").textContent)`)
	second.Kill()
	b.waitFor(`second\s+does not answer Last heard from \d+ s ago.*an owner does not answer.*leaves out second`, `≥ [\d.]+/s`)
	b.inspect("replica-down")
	b.waitFor(`second\s+left It was last in the group \d+ s ago`, "no longer count second")

	t.Log("the last replica is killed")
	first.Kill()
	b.waitFor(`first does not answer. Everything below is old`, `kongo\s+unknown`, `unknown \(was \d+, \d+ s ago`)
	b.lacks(`\b(running|ready)\b|\d/s`)
	b.click("#switch-kongo-first")
	b.waitFor("may not have been carried out")
	b.inspect("service-down")
	evaluate[any](b, `window.drawn = document.querySelectorAll(".lag polyline").length`)
	launch("first", first.Addr)
	b.waitFor(`first \(this one\)\s+ready`, `Lag of the group: \d`)
	b.lacks("carried out|Everything below")
	b.require("the chart has another gap", `document.querySelectorAll(".lag polyline").length > drawn`)
	b.inspect("recovered")
}
