package partition_test

import (
	"testing"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/ledger"
	"github.com/headwater/headwater/internal/task/partition"
)

func TestAJoinWaitsHoweverLongForAnInputThatHasRecords(t *testing.T) {
	left, now := record.TopicPartition{Topic: "left"}, time.Unix(1000, 0)
	p := partition.New(&plan.Listener{}, left, record.TopicPartition{Topic: "right"})
	p.Open(partition.Start{Inputs: []partition.InputStart{{Ledger: ledger.New(0), End: 1}, {Ledger: ledger.New(0), End: 1}}})
	p.Inputs()[0].Fetched([]*record.Record{{TopicPartition: left, Timestamp: now}}, 1, 1000, now, 1)
	for hour := range time.Duration(100) {
		p.Notice(now.Add(hour * time.Hour))
		if p.Tick(now.Add(hour * time.Hour)); p.Ready() {
			t.Fatalf("it goes on after %d hours", hour)
		}
	}
	if p.Inputs()[1].Fetched(nil, 1, 1000, now, 2); !p.Ready() {
		t.Error("it still waits once the transaction has been aborted")
	}
}
