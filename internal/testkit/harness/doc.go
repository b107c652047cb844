// Package harness owns what integration tests share: brokers, records, groups
// and replicas as real processes.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestOrdersAreBilled(t *testing.T) {
//		k := harness.NewKafka(t)
//		k.CreateTopic("orders", 3)
//		k.Produce("orders", harness.Record("o1", `{"id":1}`, "event-type", "order.placed"))
//		replica := k.StartReplica(harness.Build(t, "./cmd/billing"), nil)
//		k.WaitCaughtUp("billing", "orders")
//		replica.Stop()
//		invoices := k.Read("invoices")
//		...
//	}
//
// Each test gets an embedded broker. With HEADWATER_TEST_BROKER=apache it gets
// Apache Kafka instead, from scripts/kafka/kafka.sh. Either way it has a name
// prefix of its own, which replicas receive as KAFKA_PREFIX: methods take
// topic and group names without it.
//
// Methods fail the test rather than return an error, so they belong on the
// test's goroutine. The package observes through franz-go and imports nothing
// of the engine. Only tests may import it.
package harness
