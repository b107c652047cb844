package listener

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
)

// Spring's headers for request and reply.
const (
	replyTopicHeader     = "kafka_replyTopic"
	replyPartitionHeader = "kafka_replyPartition"
	correlationHeader    = "kafka_correlationId"
)

// Respond is [On] for a method with a result, which is emitted as [SendTo] or
// [ReplyTo] says, with the record's key and correlation id. A nil pointer emits
// nothing.
func Respond[S, P, R any](value string, method func(S, context.Context, P) (R, error), options ...HandlerOption) Option {
	return respond(topology.ByValue, value, method, options)
}

// RespondToEvery is [OnEvery] for a method with a result; see [Respond].
func RespondToEvery[S, P, R any](method func(S, context.Context, P) (R, error), options ...HandlerOption) Option {
	return respond(topology.Every, "", method, options)
}

// SendTo names the topic for a handler's results, as @SendTo("topic") does.
func SendTo(topic string, options ...OutputOption) HandlerOption {
	return policyOption(func(p *topology.Policy) {
		if p.SendTo != nil {
			p.Errorf("listener.SendTo is given twice")
		}
		p.SendTo = new(outlet(topic, options))
	})
}

// ReplyTo lets requests ask for their result on that topic, with Spring's header
// kafka_replyTopic. Give it once for each such topic. A request for any other is
// dead-lettered without a call, so that no sender can make the service write where
// it may not. So is one without the header, unless there is a [SendTo] too.
func ReplyTo(topic string, options ...OutputOption) HandlerOption {
	return policyOption(func(p *topology.Policy) { p.ReplyTo = append(p.ReplyTo, outlet(topic, options)) })
}

func respond[S, P, R any](role topology.Role, value string, method func(S, context.Context, P) (R, error), options []HandlerOption) Option {
	r := topology.Route{Role: role, Value: value, Param: reflect.TypeFor[P](), Result: reflect.TypeFor[R]()}
	r.Compile = func(env *topology.Environment, policy topology.Policy) (func(reflect.Value) *plan.Handler, error) {
		binder, bindErr := binderOf[P](env, policy.Formats)
		results, err := openResults[R](env, policy)
		return handlerOf(binder, policy, func(service S, ctx context.Context, param P) error {
			return results.emit(ctx, func() (R, error) { return method(service, ctx, param) })
		}), errors.Join(bindErr, err)
	}
	return declareRoute[S](r, reflect.ValueOf(method), options)
}

// results are the places where a handler's results can go.
type results[R any] struct {
	fixed *destination[R]
	// requested are by their full names.
	requested map[string]*destination[R]
}

func openResults[R any](env *topology.Environment, policy topology.Policy) (results[R], error) {
	all, outlets := results[R]{requested: map[string]*destination[R]{}}, policy.Destinations()
	if len(outlets) == 0 {
		return all, errors.New("its result has nowhere to go; add listener.SendTo or listener.ReplyTo")
	}
	for i, o := range outlets {
		to, err := openDestination[R](env, o)
		if err != nil {
			return all, err
		} else if i < len(policy.ReplyTo) {
			all.requested[to.FullName] = to
		} else {
			all.fixed = to
		}
	}
	return all, nil
}

func (rs results[R]) pick(r *record.Record) (to *destination[R], partition int32, err error) {
	topic := r.Header(replyTopicHeader)
	if topic == nil || len(rs.requested) == 0 {
		if rs.fixed == nil {
			err = fmt.Errorf("the request has no %s header", replyTopicHeader)
		}
		return rs.fixed, record.AnyPartition, err
	}
	if to = rs.requested[string(topic)]; to == nil {
		return nil, 0, fmt.Errorf("the request wants its reply on topic %.100q, which no listener.ReplyTo names", topic)
	}
	switch number := r.Header(replyPartitionHeader); {
	case number == nil:
		return to, record.AnyPartition, nil
	case len(number) != 4 || number[0] >= 0x80:
		return nil, 0, fmt.Errorf("the %s header is not a partition's number in 4 bytes", replyPartitionHeader)
	default:
		return to, int32(binary.BigEndian.Uint32(number)), nil
	}
}

func (rs results[R]) emit(ctx context.Context, handle func() (R, error)) error {
	c := call.From(ctx)
	to, partition, err := rs.pick(c.Record)
	if err != nil {
		return Permanent(err)
	}
	result, err := handle()
	if v := reflect.ValueOf(result); err != nil || !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return err
	}
	var headers []Header
	if id := c.Record.Header(correlationHeader); id != nil {
		headers = []Header{{Name: correlationHeader, Value: id}}
	}
	out, err := to.record(ctx, time.Time{}, c.Record.Key, &result, headers)
	if err != nil {
		return c.Refuse(err)
	}
	out.Partition = partition
	return c.Emit(to.Topic, out)
}
