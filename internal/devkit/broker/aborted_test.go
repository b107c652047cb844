package broker

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAFetchThatReachesItsLimitHidesAbortedRecords(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	b, err := Start(Config{Options: []kfake.Opt{kfake.SeedTopics(1, "t")}})
	check(err)
	defer b.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.TransactionalID("x"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	check(err)
	defer client.Close()
	for i := range 10 {
		how := kgo.TransactionEndTry(i == 9)
		check(client.BeginTransaction())
		check(client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: []byte{byte(i)}, Value: bytes.Repeat([]byte("x"), 1000)}).FirstErr())
		check(client.EndTransaction(t.Context(), how))
	}

	reader, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.ConsumeTopics("t"), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(2500))
	check(err)
	defer reader.Close()
	fetches := reader.PollFetches(t.Context())
	check(fetches.Err())
	if first := fetches.Records()[0]; first.Key[0] != 9 {
		t.Errorf("the record of aborted transaction %d was handed out", first.Key[0])
	}
}
