package console_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestAVisitorAddsAndKillsReplicasOfTheDemo(t *testing.T) {
	t.Parallel()
	b, env := openBrowser(t), map[string]string{}
	if harness.Apache() {
		env["KAFKA_BROKERS"] = harness.NewKafka(t).Env()["KAFKA_BROKERS"]
	}
	demo := harness.Start(t, harness.Build(t, "./cmd/kongo"), env, "demo", "--stay", "--rate=300", "--addr="+harness.FreeAddr(t))
	demo.WaitOutput("[1/5]")
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/#\w+`).FindString(demo.Output())
	b.open(address)
	demo.WaitOutput("Your turn")
	b.waitFor("what it is meant to find", "Healthy: .* 3 replicas", "Stop lets a replica finish", "Add a replica")
	if code, _ := ask(t, "POST", strings.Split(address, "#")[0]+"wishes/finish", ""); code != 401 {
		t.Errorf("a wish without the token got %d", code)
	}
	owners := func(want int, among string) {
		t.Helper()
		b.waitUntil(fmt.Sprintf(`(owners => owners.size == %d && [...owners].every(o => /%s/.test(o)))(
			new Set([...document.querySelectorAll(".truck i")].map(i => i.title.split(" on ")[1])))`, want, among))
	}

	t.Log("Tab reaches every control, however slowly it is pressed")
	const focused = `document.activeElement.id || document.activeElement.textContent`
	var reached []string
	want := []string{"add-", "finish-"}
	for _, name := range []string{"replica-1", "replica-2", "replica-3"} {
		want = append(want, name, "stop-"+name, "kill-"+name)
	}
	for i := range want {
		if b.press(tab); i == 0 {
			b.waitRedrawn()
		}
		reached = append(reached, evaluate[string](b, focused))
	}
	if !slices.Equal(reached, want) {
		t.Errorf("Tab reached %q", reached)
	}

	t.Log("on a phone, a new replica moves no button")
	b.resize(390, 800)
	const buttons = `["add-", "stop-replica-3"].map(id => document.getElementById(id).getBoundingClientRect().top + scrollY).join()`
	before := evaluate[string](b, buttons)
	b.click("#add-")
	b.waitFor("A replica is starting")
	owners(4, "replica-[1-4]")
	if after := evaluate[string](b, buttons); after != before {
		t.Errorf("they moved from %s to %s", before, after)
	}
	b.resize(1240, 1000)

	t.Log("dropped connections do not end the demo")
	evaluate[any](b, "window.stop()")
	b.waitRedrawn()
	b.lacks("has ended|without a verdict")
	b.waitFor(`[1-9][\d,]* violations in`, `(truck|warehouse)-\d+`, `Sense\s+[1-9]`, `kongo\s+running`)
	b.inspect("demo")
	b.inspectOnAPhone("demo-phone")

	t.Log("stopping the replica that the page shows is no outage")
	evaluate[any](b, `(performance.clearResourceTimings(), window.alerts = new Set, new MutationObserver(() => document.querySelectorAll("main section .alert").forEach(e => alerts.add(e.textContent)))
		.observe(document.body, {childList: true, subtree: true}))`)
	b.click("#stop-replica-1")
	b.waitFor(`replica-1\s+Told to stop`)
	owners(3, "replica-[234]")
	b.waitFor(`replica-2 \(this one\)\s+ready`)
	if alerts := evaluate[[]string](b, "[...alerts]"); len(alerts) > 0 {
		t.Errorf("there were alerts: %q", alerts)
	}
	b.require("a replica has answered each time", statuses+".every(e => e.responseStatus == 200)")

	b.click("#kill-replica-3")
	b.waitFor(`replica-3\s+Killed`)
	b.waitUntil(`!document.querySelector(".replica[data-key=replica-3] a")`)
	for range 6 {
		b.click("#add-")
	}
	b.waitFor("8 replicas is the demo's limit")
	b.click("#add-")
	b.waitFor("runs at most 8 replicas")
	owners(8, "replica-([24-9]|10)")

	b.require("each replica has its own colour", `new Set([...document.querySelectorAll(".replica:has(a)")].map(e => e.className)).size == 8`)

	b.click("#finish-")
	if code := demo.Wait(); code != 0 || !strings.Contains(demo.Output(), "EXACT") {
		t.Errorf("exit code %d", code)
	}
	b.waitFor(`Exact: every violation once.*violations expected\s+[1-9].*missing\s+0`)
	b.require("the last count is the verdict's", `document.body.innerText.includes(document.querySelectorAll("#verdict dd")[2].textContent + " violations in " + document.querySelector("#verdict dd").textContent)`)
	b.require("no alert, button or link is left", `!document.querySelector(".alert, button, a")`)
	b.inspect("demo-verdict")
}
