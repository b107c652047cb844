//go:build cgo

package confluent

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// Pairs of producers fence each other, and each is closed at the first refusal while other brokers
// are still answering. Without the purge in Close, this aborts the test's process.
func TestClosingAFencedProducerIsSafe(t *testing.T) {
	const partitions, enough = 12, 400
	fake, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(partitions, "a"))
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	topic, config := &record.Topic{Name: "a"}, kafka.Config{Brokers: fake.ListenAddrs(), Log: zap.NewNop()}
	var fenced atomic.Int64
	var producers sync.WaitGroup
	for n := range 40 {
		producers.Go(func() {
			for fenced.Load() < enough {
				p, err := Client{}.NewAtomicProducer(t.Context(), config, fmt.Sprint(n/2), kafka.ProducerOptions{Timeout: 3 * time.Second})
				if err != nil {
					continue
				}
				for transactor := p.(atomicProducer).transactor; err == nil && fenced.Load() < enough; {
					var outs []*record.Out
					for i := range int32(4 * partitions) {
						outs = append(outs, &record.Out{Topic: topic, Partition: i % partitions, Value: []byte("x")})
					}
					if err = transactor.write(t.Context(), outs, kafka.Positions{}, nil); err == nil {
						err = transactor.commit(t.Context())
					}
				}
				p.Close()
				fenced.Add(1)
			}
		})
	}
	producers.Wait()
}
