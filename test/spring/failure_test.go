package spring

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func TestDeadLettersAreReadBothWays(t *testing.T) {
	k := newKafka(t, 3, "java", "java-dlt", "go", "go-dlt")
	spring := startSpring(t, k, "DeadLetters")
	var ours notebook
	startHeadwater(t, k,
		listener.For(ours.self, listener.Group("failing"), listener.Topics("go"),
			listener.OnEvery(func(*notebook, context.Context, string) error { return listener.Permanent(errors.New("ungültig")) })),
		listener.For(ours.self, listener.Group("reading"), listener.Topics("java-dlt"),
			listener.OnEvery(func(n *notebook, _ context.Context, r listener.Record) error {
				f := r.Failure()
				n.note(string(r.Value), r.Partition, f.Topic, f.Partition, f.Offset, f.Group, f.Cause, strings.Contains(f.Message, "threw exception"))
				return nil
			})),
	)
	var inSpring, inGo []string
	for offset, value := range []string{"first", "second"} {
		r := harness.Record("k", value)
		k.ProduceTo("go", 2, r)
		k.ProduceTo("java", 2, harness.Record("k", value))
		inSpring = append(inSpring, fmt.Sprintf("%s %s 2 %d %d %s headwater.Permanent ungültig", value, k.Name("go"), offset, r.Timestamp.UnixMilli(), k.Name("failing")))
		inGo = append(inGo, fmt.Sprintf("%s 2 %s 2 %d %s java.lang.IllegalStateException true", value, k.Name("java"), offset, k.Name("spring")))
	}
	expect(t, spring, inSpring...)
	expect(t, &ours, inGo...)
}

var retryTopics = []string{"parcels", "parcels-retry-1000", "parcels-retry-2000", "parcels-dlt"}

// shipping is Retries.java: it fails every attempt, after a call of attempted.
func shipping(n *notebook, attempted func(listener.Record)) fx.Option {
	return listener.For(n.self, listener.Group("shipping"), listener.Topics("parcels"), listener.RetryTopics(time.Second, 2*time.Second),
		listener.OnEvery(func(_ *notebook, _ context.Context, r listener.Record) error {
			attempted(r)
			return errors.New("no carrier")
		}),
		listener.OnDeadLetter(func(n *notebook, _ context.Context, r listener.Record) error {
			f := r.Failure()
			n.note(string(r.Value), "dead, from", f.Topic, f.Offset, f.Cause)
			return nil
		}),
	)
}

func TestHeadwaterFinishesSpringsRetries(t *testing.T) {
	k := newKafka(t, 1, retryTopics...)
	spring := startSpring(t, k, "Retries", "all=false")
	spring.act()
	k.Produce("parcels", harness.Record("k", "p1"))
	k.WaitCaughtUp("shipping", "parcels")
	spring.stop()

	var ours notebook
	startHeadwater(t, k, shipping(&ours, func(r listener.Record) {
		due := time.UnixMilli(new(big.Int).SetBytes(r.Header("retry_topic-backoff-timestamp")).Int64())
		ours.note(string(r.Value), strings.TrimPrefix(r.Topic, k.Prefix), r.Header("retry_topic-attempts"), time.Since(due) >= 0)
	}))
	expect(t, &ours, "p1 parcels-retry-1000 [0 0 0 2] true", "p1 parcels-retry-2000 [0 0 0 3] true",
		"p1 dead, from "+k.Name("parcels")+" 0 headwater.HandlerError")
}

func TestSpringFinishesHeadwatersRetries(t *testing.T) {
	k := newKafka(t, 1, retryTopics...)
	var ours notebook
	var control *app.Control
	stop := startHeadwater(t, k, fx.Populate(&control), shipping(&ours, func(listener.Record) {
		// This leaves the retry to Spring.
		ours.note(control.Pause("shipping"))
	}))
	k.Produce("parcels", harness.Record("k", "p1"))
	k.WaitCaughtUp("shipping", "parcels")
	stop()
	expect(t, &ours, "<nil>")

	spring := startSpring(t, k, "Retries", "all=true")
	expect(t, spring, "p1 parcels-retry-1000 2 due", "p1 parcels-retry-2000 3 due", "p1 dead, from parcels")
	// Spring's groups have the names of Headwater's, so nothing is retried twice.
	for _, topic := range retryTopics {
		k.WaitCaughtUp(strings.Replace(topic, "parcels", "shipping", 1), topic)
	}
	spring.stop()

	var again notebook
	startHeadwater(t, k, listener.For(again.self, listener.Group("audit"), listener.Topics("parcels-dlt"),
		listener.OnEvery(func(n *notebook, _ context.Context, r listener.Record) error {
			n.note(r.Failure().Topic, r.Failure().Cause)
			return nil
		})))
	expect(t, &again, k.Name("parcels")+" java.lang.IllegalStateException")
}
