package database

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"sync"

	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/sqldb"
	"github.com/headwater/headwater/internal/sqldb/relay"
	"github.com/headwater/headwater/listener"
)

// Outbox sends records as a part of a transaction on the app's *sql.DB. A record reaches Kafka once
// if the transaction commits, and otherwise never. Declare it with [Relay] and [Sends].
type Outbox[T any] struct {
	producer listener.Producer[T]
	sender   func(*sql.Tx) topology.Sender
}

// In returns a producer that writes to the outbox in that transaction, and does not wait for Kafka.
// After an error, roll the transaction back.
//
// Records keep the order in which their transactions commit, and within one the order of the calls.
func (o Outbox[T]) In(tx *sql.Tx) listener.Producer[T] {
	if o.sender != nil {
		o.producer.Sender = o.sender(tx)
	}
	return o.producer
}

// Sent is one topic and type of a [Relay].
type Sent struct {
	topic  string
	typeOf reflect.Type
	emits  listener.Option
	// first is for the first topic of the type, and further for any other.
	first   func(relayTag string, topics []string) fx.Option
	further fx.Option
}

// Sends declares a topic of a [Relay], and lets any constructor take an [Outbox] of T. Of several
// topics for one T, that writes to the first, and Producer.To chooses another.
//
// It includes [listener.Produces], so constructors can also take a Producer of T that sends at once.
func Sends[T any](topic string, options ...listener.OutputOption) Sent {
	first := func(relayTag string, topics []string) fx.Option {
		provide := func(r *relay.Relay, producer listener.Producer[T], env *topology.Environment) (Outbox[T], error) {
			expanded := map[string]bool{}
			for _, topic := range topics {
				name, err := env.Topic(topic)
				if expanded[name] = true; err != nil {
					return Outbox[T]{}, topology.ConfigError{Err: err}
				}
			}
			return Outbox[T]{producer, func(tx *sql.Tx) topology.Sender { return r.Sender(tx, expanded) }}, nil
		}
		return fx.Options(listener.Produces[T](topic, options...), fx.Provide(fx.Annotate(provide, fx.ParamTags(relayTag))))
	}
	return Sent{topic, reflect.TypeFor[T](), listener.Emits[T](topic, options...), first, listener.AlsoProduces[T](topic, options...)}
}

// Relay declares an outbox, and runs what moves its records to Kafka. Pass the result to app.Run,
// with [Module].
//
// The name is that of a consumer group and of a small topic, through which the replicas agree on the
// one that relays. No other service may use it.
//
// It looks for records every 100 ms. A transaction that commits late is not skipped, and holds up
// no other. Give one relay all the [Sends] whose records must keep their order. If a stored record
// cannot be sent, those behind it wait, and the log names its row: cure the cause and restart, or
// delete the row from headwater_outbox.
func Relay(name string, sent ...Sent) fx.Option {
	if len(sent) == 0 {
		return fx.Error(fmt.Errorf("database.Relay(%q) has no topic; add database.Sends", name))
	}
	tag := fmt.Sprintf("name:%q", "headwater.relay."+name)
	declaration := []listener.Option{
		listener.Group(name), listener.Topics(name), listener.PartitionOrder(), listener.Workers(1), Transactional(),
		listener.Retry(listener.Backoff{Attempts: listener.Forever}),
		listener.OnEvery(relaying.forward), listener.OnAssigned(relaying.Assigned), listener.OnRevoked(relaying.Revoked),
	}
	var topics []string
	for _, s := range sent {
		if s.emits == nil {
			return fx.Error(fmt.Errorf("database.Relay(%q): a database.Sent must come from database.Sends", name))
		}
		topics, declaration = append(topics, s.topic), append(declaration, s.emits)
	}
	options := []fx.Option{
		app.Topics(app.Topic{Name: name, Partitions: 1}),
		fx.Provide(fx.Annotate(func(p relayParts) (*relay.Relay, error) { return newRelay(name, p) }, fx.ResultTags(tag))),
		listener.For(fx.Annotate(func(r *relay.Relay) relaying { return relaying{r} }, fx.ParamTags(tag)), declaration...),
	}
	seen := map[reflect.Type]bool{}
	for _, s := range sent {
		if seen[s.typeOf] {
			options = append(options, s.further)
		} else {
			options, seen[s.typeOf] = append(options, s.first(tag, topics)), true
		}
	}
	return fx.Options(options...)
}

// relaying is the service of a relay's listener.
type relaying struct{ *relay.Relay }

func (r relaying) forward(ctx context.Context, _ listener.Record) error { return r.Forward(ctx) }

type relayParts struct {
	fx.In

	DB        *sqldb.DB `optional:"true"`
	Clusters  *cluster.Set
	Env       *topology.Environment
	Lifecycle fx.Lifecycle
	Log       *zap.Logger
	Rig       *topology.Rig `optional:"true"`
}

func newRelay(declared string, p relayParts) (*relay.Relay, error) {
	name, err := p.Env.Topic(declared)
	if err == nil && p.DB == nil {
		err = fmt.Errorf("database.Relay(%q) needs a database; add database.Module to the app", declared)
	}
	if err != nil {
		return nil, topology.ConfigError{Err: err}
	}
	*p.Env.Unshared() = append(*p.Env.Unshared(), name)
	r := relay.New(name, p.DB.Outbox(p.Env.FullName(name)), p.Clusters, p.Log)
	if p.Rig != nil {
		p.Rig.Engines = append(p.Rig.Engines, r)
		return r, nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	p.Lifecycle.Append(fx.StartStopHook(func() { watching.Go(func() { r.Watch(ctx) }) }, func() { cancel(); watching.Wait() }))
	return r, nil
}
