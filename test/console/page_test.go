package console_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestThePageFromEmptyToBusyToBrokerDown(t *testing.T) {
	t.Parallel()
	b, k := openBrowser(t), harness.NewKafka(t, harness.Private())
	b.open(start(t, k, "no-listener", nil))
	b.waitFor("This service has no listener")

	b.open(start(t, k, "billing-0", map[string]string{"CONSOLE_TOKEN": token}, module))
	b.waitFor(`billing\s+running\s+exactly once`, `billing-0 \(this one\)`, "None on this replica", "Lag of the group: 0")
	b.inspect("empty")

	const markup = `<img src=x onerror="document.title='hit'"><b id=injected>&amp;`
	k.Produce("orders", harness.Record(markup, "</code><script>document.title='hit'</script>", "event-type", "order.refunded"),
		harness.Record("slow", "hang", "event-type", "order.refunded"))
	b.waitFor(`HandlerError × \d`, "running for over", "only with the console token")
	b.act("token", "value", object{"text": token})
	b.waitFor("Unlocked", regexp.QuoteMeta(markup), "cannot refund </code><script>")
	if evaluate[bool](b, `document.title == "hit" || !!document.querySelector("img, #injected, main script")`) {
		t.Error("a record's text became markup")
	}
	busy := regexp.MustCompile(`Placed\s+[1-9]`)
	harness.Eventually(t, "a rate", func() bool {
		for i := range 20 {
			k.Produce("orders", harness.Record(fmt.Sprint("customer-", i), "30", "event-type", "order.placed"))
		}
		return busy.MatchString(evaluate[string](b, "document.body.innerText")) && evaluate[int](b, `document.querySelectorAll(".line.live").length`) >= 3
	})
	b.inspect("busy")

	b.click(evaluate[string](b, `document.querySelector("[id^=give-up-]").id`))
	if letters := k.ReadAtLeast("orders-dlt", 1); string(letters[0].Key) != markup {
		t.Errorf("the dead letter has the key %s", letters[0].Key)
	}

	b.click("switch-billing")
	b.waitFor(`billing\s+paused`, "Resume on this replica")
	b.click("switch-billing")
	b.waitFor(`billing\s+running`)

	k.StopBroker()
	b.waitFor("Kafka does not answer", `lag \?`)
	b.inspect("broker-down")
	k.StartBroker()
	b.waitFor(`billing\s+running`)
	call[any](b, "POST", "/window/rect", object{"width": 500, "height": 900})
	b.inspect("narrow")
}

func TestAVisitorAddsAndKillsReplicasOfTheDemo(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	demo := harness.Start(t, harness.Build(t, "./cmd/kongo"), nil, "demo", "--stay", "--rate=500")
	demo.WaitOutput("[1/5]")
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/#\w+`).FindString(demo.Output())
	b.open(address)
	demo.WaitOutput("Your turn")
	b.waitFor("Add a replica")
	if code, _ := ask(t, "POST", strings.Split(address, "#")[0]+"wishes/finish", ""); code != 401 {
		t.Errorf("a wish without the token got %d", code)
	}
	owners := func(want int, among string) {
		harness.Eventually(t, fmt.Sprint(want, " replicas to hold all trucks"), func() bool {
			return evaluate[bool](b, fmt.Sprintf(`(owners => owners.size == %d && [...owners].every(o => /%s/.test(o)))(
				new Set([...document.querySelectorAll(".truck i")].map(i => i.title.split(" on ")[1])))`, want, among))
		})
	}
	b.click("add-")
	owners(4, "replica-[1-4]")
	b.waitFor(`[1-9][\d,]* violations in`, `(truck|warehouse)-\d+`, `Sense\s+[1-9]`)
	b.click("kill-replica-2")
	owners(3, "replica-[134]")
	b.waitFor(`replica-1 \(this one\)\s+replica-3\s+replica-4`)
	b.inspect("demo")
	b.click("finish-")
	if code := demo.Wait(); code != 0 || !strings.Contains(demo.Output(), "EXACT") {
		t.Errorf("exit code %d", code)
	}
	b.waitFor("The demo has ended")
}
