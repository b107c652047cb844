package console_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
)

const (
	markup = `<img src=x onerror="document.title='hit'"><b id=injected>&amp;`
	script = `</code><script>document.title='hit'</script>`
)

func (b *browser) requireNoInjection() {
	b.t.Helper()
	b.require("records' text stays text", `document.title != "hit" && !document.querySelector("img, #injected, main script")`)
}

type database struct{ down atomic.Bool }

func (d *database) Ping(context.Context) error {
	if d.down.Load() {
		return errors.New("down")
	}
	return nil
}

func TestThePageShowsAndSteersTheWholeService(t *testing.T) {
	t.Parallel()
	b, k, db := openBrowser(t), harness.NewKafka(t), new(database)
	b.open(start(t, k, "no-listener", nil))
	b.waitFor("This service has no listener")

	k.CreateTopic("orders", 2)
	k.CreateTopic("billing-changelog", 2, "cleanup.policy=compact")
	k.SetCommit("billing", "orders", 0, 0, "")
	k.SetCommit("billing", "orders", 1, 0, "")
	k.ProduceTo("billing-changelog", 0, harness.Record("1/total/1:a/", "1"))
	// The restore stops halfway, at this open transaction.
	open := k.Begin().ProduceTo("billing-changelog", 0, harness.Record("1/total/1:b/", "2"))
	start(t, k, "billing-0", linked, module, fx.Supply(db), app.ReadyWhen("database", (*database).Ping))
	start(t, k, "billing-1", linked, module)
	k.WaitBalanced("billing", "orders", 2)
	// The page is that of a replica with no partition, so all that it shows is the others'.
	b.open(strings.TrimSuffix(start(t, k, "billing-2", linked, module), "console/"))
	db.down.Store(true)
	b.waitFor(`billing-0\s+not ready check database fails.*billing-1\s+ready.*billing-2 \(this one\)\s+ready`, `billing\s+restoring`,
		`restoring 50%`, `billing-[01]\s+partition 0\s.*0 \(50%\)`, `billing-2 \(this one\)\s+nothing`)
	b.inspect("restoring")
	open.Abort()
	b.waitFor(`billing\s+running\s+exactly once`, "Lag of the group: 0", "orders-dlt: 0 waiting")

	placed := func(key string, n int) []*kgo.Record {
		records := make([]*kgo.Record, n)
		for i := range records {
			records[i] = harness.Record(key, "30", "event-type", "order.placed")
		}
		return records
	}
	k.ProduceTo("orders", 0, harness.Record(markup, script, "event-type", "order.refunded"))
	k.ProduceTo("orders", 0, placed(markup, 1200)...)
	k.ProduceTo("orders", 1, harness.Record("slow", "hang", "event-type", "order.refunded"))
	b.waitFor(`billing-[01]\s+HandlerError × \d+, parked`, "1 parked key", "2 stuck keys", "running for over", "only with the console token")
	b.lacks("onerror|<script|Look up")
	b.unlock()
	b.waitFor(regexp.QuoteMeta(markup), "cannot refund </code><script>")
	b.requireNoInjection()
	busy := regexp.MustCompile(`Placed\s+[1-9]`)
	harness.Eventually(t, "a rate", func() bool {
		k.Produce("orders", placed("ada", 5)...)
		return busy.MatchString(b.text()) && evaluate[int](b, `document.querySelectorAll(".line.live").length`) >= 3
	})
	lookUp := func(key string) {
		b.act("#key-billing", "clear", object{})
		b.act("#key-billing", "value", object{"text": key + enter})
	}
	lookUp(markup)
	b.waitFor(regexp.QuoteMeta(markup) + " had no committed state")
	b.requireNoInjection()
	lookUp("ada")
	b.waitFor(`ada had this committed state.*total\s+[1-9]\d*0\s`)
	b.inspect("busy")
	b.inspectOnAPhone("busy-phone")
	k.Produce("orders", placed("zoë", 1)...)
	harness.Eventually(t, "the key's state", func() bool {
		return slices.ContainsFunc(k.Read("billing-changelog"), func(r *kgo.Record) bool { return strings.Contains(string(r.Key), "zoë") })
	})
	lookUp("zoë")
	b.waitFor("zoë had this committed state")
	b.click("#erase-billing")
	b.waitFor("Erase all of this key's state")
	b.inspect("erase")
	b.click("#erase-billing-confirm")
	b.waitFor("zoë had no committed state")
	b.click("#close-billing")
	b.waitFocused("key-billing")
	b.lacks("committed state")

	t.Log("a selection neither stops the page nor is lost, also in a text that changes")
	b.doubleClick(".stuck .bad")
	selected := evaluate[string](b, `document.querySelector(".stuck .bad").textContent`)
	b.waitUntil(fmt.Sprintf(`document.querySelector(".stuck .bad").textContent != %q`, selected))
	b.require("the word is still selected", `getSelection().toString() == "HandlerError"`)

	t.Log("after a button, the page stays where it is scrolled to")
	b.resize(700, 500)
	b.click("#switch-billing-billing-1")
	evaluate[any](b, `scrollTo(0, 120)`)
	b.waitFor(`billing\s+paused on billing-1`)
	b.waitRedrawn()
	b.require("the position stays", `scrollY == 120`)
	b.resize(800, 600)
	b.require("the diagram shows its outputs", `[...document.querySelectorAll(".topology .box")].some(e => e.checkVisibility() && /orders-dlt/.test(e.textContent) && e.getBoundingClientRect().right < innerWidth)`)
	b.inspect("busy-narrow")
	b.resize(1240, 1000)
	b.press(enter)
	b.waitFor(`billing\s+running`)

	harness.Eventually(t, "a dead letter", func() bool {
		// It is refused while an attempt runs.
		evaluate[any](b, `document.querySelector("[id^=give-up-]")?.click()`)
		return len(k.Read("orders-dlt")) > 0
	})
	b.waitFor("orders-dlt: 1 waiting")
}

// keysNewestFirst gives the keys of one partition's records.
func keysNewestFirst(records []*kgo.Record) (keys []string) {
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	for _, r := range slices.Backward(records) {
		keys = append(keys, string(r.Key))
	}
	return keys
}

func TestThePageListsReplaysAndDismissesDeadLetters(t *testing.T) {
	t.Parallel()
	b, k := openBrowser(t), harness.NewKafka(t)
	k.CreateTopic("orders", 1)
	for i := range 21 {
		k.Produce("orders", harness.Record(fmt.Sprint("typo-", i), "\xff\x00", "event-type", "order.plaecd"))
	}
	k.ReadAtLeast("orders", 21)
	start(t, k, "billing-0", linked, module)
	k.ReadAtLeast("orders-dlt", 21)
	k.Produce("orders", harness.Record(markup, "refuse "+script, "event-type", "order.refunded"), harness.Record("parcel", "\x08Oslo\x3c", "event-type", "order.shipped"))

	// This replica has written none of them.
	console := start(t, k, "billing-1", linked, module)
	b.open(console)
	b.waitFor("orders-dlt: 23 waiting", "23 dead letters waiting")
	b.lacks("typo|Unroutable|onerror")
	b.unlock()
	b.click(".letters > button")
	b.waitFor("1 to 20 of 23", `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\s+typo-\d+\s+headwater.Unroutable\s+no handler for.*\\xff\\x00`)
	const keysOnPage = `[...document.querySelectorAll(".dead tr:has(input)")].map(row => row.querySelector("code").textContent)`
	listed := evaluate[[]string](b, keysOnPage)
	b.click(".dead input")
	b.click("[id$=-older]")
	b.waitFor("21 to 23 of 23", "the 1 ticked.*1 of them not on this page")
	b.waitFocused("-older")
	b.click(".dead input")
	b.click("[id$=-refresh]")
	b.waitRedrawn()
	b.click("[id$=-dismiss]")
	b.waitFor(`Dismiss 2 dead letters\?`)
	b.press(escape)
	b.waitFocused("-dismiss")
	b.click("[id$=-untick]")
	b.click("[id$=-dismiss]")
	b.lacks(`letters?\?`)
	listed = append(listed, evaluate[[]string](b, keysOnPage)...)
	// Keys run in parallel, so only the topic knows in which order they failed.
	if want := keysNewestFirst(k.Read("orders-dlt")); !slices.Equal(listed, want) {
		t.Errorf("the two pages list %q, want %q", listed, want)
	}
	b.click("[id$='.Permanent']")
	b.waitFor("1 to 2 of 2", `parcel\s+headwater.Permanent\s+no carrier\s+{"to":"Oslo","grams":30}`, regexp.QuoteMeta(markup), "will not refuse </code><script>")
	b.lacks("typo")
	b.requireNoInjection()

	for _, replica := range []string{"0", "1"} {
		b.click("#switch-billing-billing-" + replica)
	}
	b.waitFor("paused on billing-0, billing-1")
	ticked := evaluate[string](b, `document.querySelector(".dead code").textContent`)
	b.click(".dead input")
	b.waitRedrawn()
	b.click("[id$=-replay]")
	b.waitFor(`Replay 1 dead letter\?`)
	b.inspect("dead-letters")
	b.inspectOnAPhone("dead-letters-phone")
	b.click("[id$=-confirm]")
	b.waitFor("Replayed 1 dead letter", "1 to 1 of 1", "orders-dlt: 22 waiting")

	b.click("[id$='.Unroutable']")
	b.waitFor("1 to 20 of 21")
	b.resize(390, 800)
	b.click("[id$=-replay-all]")
	b.waitFocused("-cancel")
	b.click("[id$=-cancel]")
	b.waitFocused("-replay-all")
	b.click("[id$=-dismiss-all]")
	b.waitFor(`Dismiss 21 dead letters\?`)
	b.click("[id$=-confirm]")
	b.waitFor("Dismissed 21 dead letters", "orders-dlt: 1 waiting", `Unroutable \(0\)`)
	b.waitFocused("-status")
	replays := slices.DeleteFunc(k.Read("orders"), func(r *kgo.Record) bool { return harness.Header(r, "headwater-replay-of") == "" })
	if len(replays) != 1 || string(replays[0].Key) != ticked {
		t.Errorf("%d records were replayed; want only %s", len(replays), ticked)
	}

	b.act("#token", "value", object{"text": "x"})
	b.waitFor("Wrong token")
	b.lacks("Permanent|Oslo|onerror")
}
