package commit

import (
	"context"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
)

// Writer sends effects outside a transaction, each to its topic's cluster. Records have no timeout,
// because sending one again would reorder its key. It is safe for concurrent use.
type Writer struct {
	Clusters *cluster.Set
	// Topics are all that it will write to.
	Topics []*record.Topic
	Log    *zap.Logger

	mu sync.Mutex
	// producers are by cluster.
	producers map[string]*cluster.Producer
}

// Write waits until Kafka has the effects. It leaves out those that are stored already.
func (w *Writer) Write(ctx context.Context, outs []*record.Out) error {
	byCluster := map[string][]*record.Out{}
	for _, out := range outs {
		if !out.Stored {
			byCluster[out.Topic.Cluster] = append(byCluster[out.Topic.Cluster], out)
		}
	}
	for name, outs := range byCluster {
		if err := w.producer(name).Send(ctx, outs); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) producer(name string) *cluster.Producer {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.producers == nil {
		w.producers = map[string]*cluster.Producer{}
	}
	if w.producers[name] == nil {
		own := slices.DeleteFunc(slices.Clone(w.Topics), func(t *record.Topic) bool { return t.Cluster != name })
		w.producers[name] = w.Clusters.Named(name).NewProducer(w.Log, kafka.ProducerOptions{Topics: own})
	}
	return w.producers[name]
}

// Close drops what has not been sent yet. A later Write connects anew.
func (w *Writer) Close() {
	w.mu.Lock()
	closing := w.producers
	w.producers = nil
	w.mu.Unlock()
	for _, p := range closing {
		p.Close()
	}
}
