package harness

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Produce writes records in order and waits for the acknowledgements, which
// fill in their partitions and offsets. Keys are partitioned as Java clients
// do; records without a key go to partition 0.
func (k *Kafka) Produce(topic string, records ...*kgo.Record) {
	k.t.Helper()
	produce(k.t, k.Client, k.Name(topic), byKey, records)
}

// ProduceTo is Produce to one partition, whatever the keys.
func (k *Kafka) ProduceTo(topic string, partition int32, records ...*kgo.Record) {
	k.t.Helper()
	produce(k.t, k.Client, k.Name(topic), partition, records)
}

// Transaction is an open transaction. It stays open until the test ends it.
type Transaction struct {
	k      *Kafka
	client *kgo.Client
}

// Begin opens a transaction with a new producer. The options can set, say,
// kgo.TransactionTimeout, which is otherwise five minutes.
func (k *Kafka) Begin(opts ...kgo.Opt) *Transaction {
	k.t.Helper()
	client := k.NewClient(append([]kgo.Opt{
		kgo.TransactionalID(k.Name("harness-" + rand.Text())),
		kgo.TransactionTimeout(5 * time.Minute),
	}, opts...)...)
	must(k.t, "begin a transaction", client.BeginTransaction())
	return &Transaction{k: k, client: client}
}

// Produce is [Kafka.Produce] inside the transaction.
func (tx *Transaction) Produce(topic string, records ...*kgo.Record) *Transaction {
	tx.k.t.Helper()
	return tx.ProduceTo(topic, byKey, records...)
}

// ProduceTo is [Kafka.ProduceTo] inside the transaction.
func (tx *Transaction) ProduceTo(topic string, partition int32, records ...*kgo.Record) *Transaction {
	tx.k.t.Helper()
	produce(tx.k.t, tx.client, tx.k.Name(topic), partition, records)
	return tx
}

// Commit commits the transaction.
func (tx *Transaction) Commit() {
	tx.k.t.Helper()
	tx.end(kgo.TryCommit)
}

// Abort aborts the transaction.
func (tx *Transaction) Abort() {
	tx.k.t.Helper()
	tx.end(kgo.TryAbort)
}

func (tx *Transaction) end(how kgo.TransactionEndTry) {
	tx.k.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	must(tx.k.t, "end a transaction", tx.client.EndTransaction(ctx, how))
}

const byKey int32 = -1

// chosenPartition is the key under which a record's context names its partition.
type chosenPartition struct{}

func produce(t testing.TB, client *kgo.Client, topic string, partition int32, records []*kgo.Record) {
	t.Helper()
	ctx, cancel := patient()
	defer cancel()
	ctx = context.WithValue(ctx, chosenPartition{}, partition)
	for _, r := range records {
		r.Topic, r.Context = topic, ctx
	}
	must(t, "produce to "+topic, client.ProduceSync(ctx, records...).FirstErr())
}

func partitionRecords(topic string) func(*kgo.Record, int) int {
	java := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	return func(r *kgo.Record, partitions int) int {
		if chosen, ok := r.Context.Value(chosenPartition{}).(int32); ok && chosen != byKey {
			return int(chosen)
		}
		if r.Key == nil {
			return 0
		}
		return java.Partition(r, partitions)
	}
}
