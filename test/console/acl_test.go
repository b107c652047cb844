package console_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// guarded is Apache Kafka with ACLs on. The test's own client is a superuser.
type guarded struct {
	*harness.Kafka
	t    *testing.T
	sasl string
}

func startGuarded(t *testing.T) *guarded {
	if !harness.Apache() {
		t.Skip("needs Apache Kafka: set HEADWATER_TEST_BROKER=apache")
	}
	g := &guarded{t: t, sasl: harness.FreeAddr(t)}
	g.Kafka = harness.NewKafka(t, harness.ApacheProperties(
		"listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port},SASL://"+g.sasl,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL:SASL_PLAINTEXT",
		"sasl.enabled.mechanisms=PLAIN",
		`listener.name.sasl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_billing="secret" user_tax="secret" user_shadow="secret";`,
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
	))
	return g
}

// as returns the settings of a replica that logs in as that user.
func (g *guarded) as(user string) map[string]string {
	env := map[string]string{"KAFKA_BROKERS": g.sasl, "KAFKA_SASL_MECHANISM": "PLAIN", "KAFKA_SASL_USERNAME": user, "KAFKA_SASL_PASSWORD": "secret", "KAFKA_PARTITIONS": "1"}
	maps.Copy(env, linked)
	return env
}

// resource is one of the builder's methods that name some.
type resource = func(*kadm.ACLBuilder, ...string) *kadm.ACLBuilder

var topic, group, transaction resource = (*kadm.ACLBuilder).Topics, (*kadm.ACLBuilder).Groups, (*kadm.ACLBuilder).TransactionalIDs

// allow takes a name that ends in * as a prefix, and returns once the broker knows of the ACL.
func (g *guarded) allow(user string, kind resource, name string, operations ...kadm.ACLOperation) {
	g.t.Helper()
	name, pattern := g.Name(name), kadm.ACLPatternLiteral
	if prefix, is := strings.CutSuffix(name, "*"); is {
		name, pattern = prefix, kadm.ACLPatternPrefixed
	}
	acl := kind(kadm.NewACLs(), name).Allow("User:" + user).AllowHosts("*").ResourcePatternType(pattern).Operations(operations...)
	if _, err := g.Admin.CreateACLs(g.t.Context(), acl); err != nil {
		g.t.Fatal(err)
	}
	harness.Eventually(g.t, "the ACL on "+name, func() bool {
		found, err := g.Admin.DescribeACLs(g.t.Context(), acl)
		return err == nil && !slices.ContainsFunc(found, func(r kadm.DescribeACLsResult) bool { return len(r.Described) == 0 })
	})
}

const read, write, create, describeOp, configs = kadm.OpRead, kadm.OpWrite, kadm.OpCreate, kadm.OpDescribe, kadm.OpDescribeConfigs

func TestThePageNamesWhatAnACLRefuses(t *testing.T) {
	t.Parallel()
	k := startGuarded(t)
	k.CreateTopic("orders", 1)
	t.Run("dead letters and a deleted changelog", func(t *testing.T) {
		t.Parallel()
		lettersUnderACLs(t, &guarded{k.Kafka, t, k.sasl})
	})
	t.Run("a shadow", func(t *testing.T) {
		t.Parallel()
		shadowUnderACLs(t, &guarded{k.Kafka, t, k.sasl})
	})
}

// refusal matches one that names the resource.
func refusal(resource string) string { return `an ACL is missing: [^\n]*` + resource + `[:,\s]` }

func lettersUnderACLs(t *testing.T, k *guarded) {
	const user, notes = "billing", "orders-dlt-replays-changelog"
	k.allow(user, topic, "orders", read, configs)
	k.allow(user, topic, "invoices", write, create, configs)
	k.allow(user, topic, "orders-dlt", write, create, configs)
	k.allow(user, topic, "billing-changelog", read, write, create, configs)
	k.allow(user, group, "billing", read)
	k.allow(user, transaction, "billing-*", write)
	b := openBrowser(t)
	b.open(start(t, k.Kafka, "billing-0", k.as(user), module))
	k.Produce("orders", harness.Record("ada", "30", "event-type", "order.placed"), harness.Record("bob", "refuse", "event-type", "order.refunded"))
	b.unlock()

	b.waitFor(`billing\s+running`, `orders-dlt: not known\s+They cannot be counted: `+refusal(notes))
	b.inspect("acl-count")
	k.allow(user, topic, notes, read)
	b.waitFor(`They cannot be counted: ` + refusal("orders-dlt"))
	k.allow(user, topic, "orders-dlt", read)
	b.waitFor("orders-dlt: 1 waiting")
	b.lacks("ACL")

	b.click(".letters > button")
	replay := func(outcome string) {
		t.Helper()
		b.click("[id$=-replay-all]")
		b.click("[id$=-confirm]")
		b.waitFor(`Replayed|ACL|stopped`)
		if shown := evaluate[string](b, `document.querySelector(".letters [id$=-status]").innerText`); !regexp.MustCompile(outcome).MatchString(shown) {
			t.Errorf("a replay shows %q, want %s", shown, outcome)
		}
	}
	replay(refusal(notes))
	b.inspectOnAPhone("acl-replay-phone")
	k.allow(user, topic, notes, write, create, configs)
	replay(refusal("orders-dlt-replay"))
	k.allow(user, transaction, "orders-dlt-replay", write)
	replay(`the ACL Write on \S*orders and`)
	k.allow(user, topic, "orders", write)
	replay("Replayed 1 dead letter")
	b.lacks("ACL")

	k.ReadAtLeast("billing-changelog", 1)
	if _, err := k.Admin.DeleteTopics(t.Context(), k.Name("billing-changelog")); err != nil {
		t.Fatal(err)
	}
	b.waitFor(`billing-0 \(this one\)\s+not ready[^\n]*billing-changelog`, `billing\s+a topic is gone`)
	b.inspect("changelog-deleted")
}

func shadowUnderACLs(t *testing.T, k *guarded) {
	k.allow("tax", topic, "orders", read, configs)
	k.allow("tax", topic, "tax*", read, write, create, configs)
	k.allow("tax", topic, "orders-dlt", write, create, configs)
	k.allow("tax", group, "tax", read)
	k.allow("tax", transaction, "tax-*", write)
	production := start(t, k.Kafka, "tax-0", k.as("tax"), taxes("tax"))

	// These are the rights that docs/shadows.md lists.
	k.allow("shadow", topic, "*", read, configs)
	k.allow("shadow", group, "tax", describeOp)
	for _, kind := range []resource{topic, group, transaction} {
		k.allow("shadow", kind, "__shadow.v2.*", kadm.OpAll)
	}
	shadow := start(t, k.Kafka, "tax-v2", asShadow("v2", k.as("shadow")), taxes("tax"))
	k.Produce("orders", harness.Record("dropped", "1", "event-type", "order.placed"))
	k.ReadAtLeast("tax.invoices", 1)
	b := openBrowser(t)
	b.open(shadow)
	b.unlock()
	b.click("#shadow-v2-compare")
	b.waitFor(`missing Key dropped`)

	k.allow("tax", topic, "__shadow.v2.*", describeOp)
	k.allow("tax", group, "__shadow.v2.*", describeOp)
	b.open(production)
	b.unlock()
	b.click("#shadow-v2-compare")
	b.waitFor("Nothing was compared: " + refusal(`__shadow\.v2\.__start`))
	b.inspect("acl-shadow")
}
