package listener

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/record"
)

// Requests lets any constructor take a [Requester], which sends a Q to a topic and
// waits for an R on the reply topic, as Spring's ReplyingKafkaTemplate does. R is
// like a handler's parameter. The formats hold for both directions. Pass the result
// to app.Run.
//
// Each replica reads all new replies, in a group "replies.<topic>-<random>", and
// ignores those of the others. Both topics are created if they are missing.
//
// A request waits until its context ends, or for 30 s.
func Requests[Q, R any](topic, replyTopic string, options ...OutputOption) fx.Option {
	return fx.Options(
		needTopic(topic), needTopic(replyTopic),
		described(topology.Declared{
			Writes: new(typed[Q](outlet(topic, options))),
			Reads:  new(typed[R](topology.Outlet{Topic: replyTopic, Formats: outlet(topic, options).Formats})),
		}),
		fx.Provide(
			func(env *topology.Environment, sender topology.Sender) (Requester[Q, R], error) {
				requests := outlet(topic, options)
				to, toErr := openTopicSet[Q](env, []topology.Outlet{requests})
				binder, bindErr := binderOf[R](env, requests.Formats)
				name, err := env.Topic(replyTopic)
				if err := errors.Join(toErr, bindErr, err); err != nil {
					return Requester[Q, R]{}, topology.ConfigError{Err: fmt.Errorf("listener.Requests: %w", err)}
				}
				return Requester[Q, R]{Producer[Q]{topics: to, sending: sending{Sender: sender}}, binder, &replies{topic: name, fullName: env.FullName(name), positioned: make(chan struct{})}}, nil
			},
			fx.Annotate(func(r Requester[Q, R], env *topology.Environment) []*plan.Listener {
				group := topology.ReplyGroup(r.requests.topics.to.Topic)
				taken, _ := topology.Shared(env, func() (replyGroups, error) { return replyGroups{}, nil })
				if taken[group]++; taken[group] > 1 {
					group += "." + strconv.Itoa(taken[group])
				}
				return []*plan.Listener{r.replies.listener(group)}
			}, fx.ResultTags(topology.ListenersGroup)),
		),
	)
}

// replyGroups counts the uses of each name.
type replyGroups map[string]int

// Requester sends requests and waits for their replies. It is safe for concurrent use.
type Requester[Q, R any] struct {
	requests Producer[Q]
	binder   binding.Binder[R]
	replies  *replies
}

// requestTimeout is the wait for a reply where the context sets none.
const requestTimeout = 30 * time.Second

// Request sends a record as [Producer.Send] does, and returns the first reply. It
// waits until ctx ends, or 30 s if that has no deadline. After an error the request
// may still be handled.
func (r Requester[Q, R]) Request(ctx context.Context, key string, request Q, headers ...Header) (reply R, err error) {
	if r.replies == nil {
		return reply, errors.New("this Requester was not injected; declare it with listener.Requests")
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		defer cancel()
	}
	select {
	case <-r.replies.positioned:
	case <-ctx.Done():
		return reply, fmt.Errorf("waiting to read topic %s: %w", r.replies.topic, ctx.Err())
	}
	// Spring expects the 16 bytes of a UUID.
	id, arrived := make([]byte, 16), make(chan *record.Record, 1)
	_, _ = rand.Read(id)
	r.replies.awaited.Store(string(id), arrived)
	defer r.replies.awaited.Delete(string(id))
	headers = slices.Concat(headers, []Header{{Name: replyTopicHeader, Value: []byte(r.replies.fullName)}, {Name: correlationHeader, Value: id}})
	if err := r.requests.Send(ctx, key, request, headers...); err != nil {
		return reply, err
	}
	select {
	case rec := <-arrived:
		return r.binder.Bind(rec)
	case <-ctx.Done():
		return reply, fmt.Errorf("waiting for a reply on topic %s: %w", r.replies.topic, ctx.Err())
	}
}

// replies hands the records of a reply topic to those who wait for them.
type replies struct {
	topic, fullName string
	positioned      chan struct{}
	// awaited maps a correlation id to a chan *record.Record with room for one.
	awaited sync.Map
}

func (rs *replies) listener(group string) *plan.Listener {
	h := &plan.Handler{Name: "reply", Retry: plan.Retry{Attempts: Forever}.Filled(), Handle: func(_ context.Context, r *record.Record) error {
		if arrived, ok := rs.awaited.LoadAndDelete(string(r.Header(correlationHeader))); ok {
			arrived.(chan *record.Record) <- r
		}
		return nil
	}}
	return &plan.Listener{
		Group: group, Topics: []string{rs.topic}, Broadcast: true, Start: plan.Latest, Workers: 1,
		Router: plan.Router{Fallback: h, Handlers: []*plan.Handler{h}},
		Switch: &plan.Switch{}, Positioned: func() { close(rs.positioned) },
	}
}
