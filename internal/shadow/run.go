package shadow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
)

// Run is one replica's part in a shadow.
type Run struct {
	Name      string
	Clusters  *cluster.Set
	Listeners []*plan.Listener
	// Own has, by their declared names, the topics besides changelogs that the shadow must not share with production.
	Own []string
	// Group says how to take part in one. CommitInterval is taken to be production's too.
	Group          kafka.Group
	CommitInterval time.Duration
	Log            *zap.Logger

	mu      sync.Mutex
	clients map[string]*Client
	started atomic.Bool
	// trouble is why the start has last failed.
	trouble atomic.Pointer[error]
}

// Divert returns a cluster's settings for the shadow, which can always create its topics.
func (r *Run) Divert(name string, s cluster.Settings) cluster.Settings {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clients == nil {
		r.clients = map[string]*Client{}
	}
	if r.clients[name] == nil {
		c := newClient(s.Client, s.Prefix, r.Name)
		c.own.Store(s.Prefix+StartTopic, true)
		for _, l := range r.Listeners {
			c.own.Store(s.Prefix+l.Naming.Changelog(l.Group), true)
		}
		for _, declared := range r.Own {
			if on, topic := plan.SplitTopic(declared); on == name {
				c.own.Store(s.Prefix+topic, true)
			}
		}
		r.clients[name] = c
	}
	s.Client, s.CreateTopics = r.clients[name], true
	return s
}

// Ready returns why the shadow has not begun, or nil. So does a nil one, which is production.
func (r *Run) Ready() error {
	if r == nil || r.started.Load() {
		return nil
	} else if trouble := r.trouble.Load(); trouble != nil {
		return fmt.Errorf("the shadow cannot copy production yet: %w", *trouble)
	}
	return errors.New("the shadow is copying production's state")
}

// Begin comes before the clusters are prepared, and returns once the shadow has its copy. One replica makes
// that, and a later one makes it anew if that is interrupted.
func (r *Run) Begin(ctx context.Context) error {
	sides := r.sides()
	for delay := time.Duration(0); len(sides) > 0 && clock.Sleep(ctx, delay); delay = time.Second {
		err := r.begin(ctx, sides)
		if err == nil {
			break
		} else if r.trouble.Store(&err); sides[0].Config.Fatal(err) {
			return fmt.Errorf("starting shadow %s: %w", r.Name, kafka.Explain(err))
		} else if ctx.Err() == nil {
			r.Log.Warn("waiting to start the shadow", zap.Error(err))
		}
	}
	r.started.Store(ctx.Err() == nil)
	return ctx.Err()
}

// begin has the replicas share out the one partition of the start's topic. Its owner makes the copy.
func (r *Run) begin(ctx context.Context, sides []*side) error {
	first, topic := sides[0], sides[0].Prefix+StartTopic
	if err := first.client.makeCopy(ctx, topic); err != nil {
		return err
	} else if done, err := first.started(ctx); done || err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	turn, group := &turn{lose: stop}, r.Group
	group.Name = topic
	m, err := first.Client.NewMember(first.Config, group, turn)
	if err != nil {
		return err
	}
	var polling sync.WaitGroup
	defer polling.Wait()
	defer stop(nil)
	polling.Go(func() {
		defer func() { _ = m.Close() }() // It has no commits.
		err := m.Subscribe([]string{topic})
		for err == nil && ctx.Err() == nil {
			_, err = m.Poll(ctx, 1)
		}
		stop(err)
	})
	for look := 1; clock.Sleep(ctx, 50*time.Millisecond); look++ {
		if turn.mine.Load() {
			return r.copy(ctx, sides)
		} else if look%10 > 0 {
			continue
		} else if done, err := first.started(ctx); done || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// turn implements kafka.RebalanceListener.
type turn struct {
	mine atomic.Bool
	lose context.CancelCauseFunc
}

func (t *turn) Assigned(ids []record.TopicPartition) {
	if len(ids) > 0 {
		t.mine.Store(true)
	}
}

func (t *turn) Revoked(_ context.Context, ids []record.TopicPartition, _ bool) {
	if len(ids) > 0 {
		t.lose(errors.New("another replica makes the copy"))
	}
}

// started reports whether the copy is whole.
func (s *side) started(ctx context.Context) (done bool, _ error) {
	topic := s.Prefix + StartTopic
	bounds, err := source.Extent(ctx, s.Admin, topic)
	if err != nil || bounds[record.TopicPartition{Topic: topic}].High == 0 {
		return false, err
	}
	reader, err := s.Client.NewReader(s.Config, topic, topic)
	if err != nil {
		return false, err
	}
	defer func() { _ = reader.Close() }() // It has only read.
	err = source.Scan(ctx, reader, bounds, func(r *record.Record) error {
		if _, err := ParseStart(r.Value); err != nil {
			return kafka.WithKind(kafka.ErrInvalid, err)
		}
		done = true
		return nil
	})
	return done, err
}
