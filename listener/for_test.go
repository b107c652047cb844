package listener_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

type till struct{}

func newTill() *till { return &till{} }

func (*till) Placed(context.Context, Order) error { return nil }
func (*till) Refund(context.Context, Order) error { return nil }

func takes[P any](*till, context.Context, P) error { return nil }

func answers(*till, context.Context, Order) (int, error) { return 0, nil }

func startUp(t *testing.T, modules ...fx.Option) error {
	stop := app.Job(func(context.Context) error { return errors.New("it started") })
	return app.RunContext(t.Context(), append(modules, stop, app.Env(map[string]string{"HTTP_ADDR": "off", "LOG_LEVEL": "fatal", "KAFKA_BROKERS": "127.0.0.1:1"}))...)
}

func TestMistakesInADeclarationStopStartUpByName(t *testing.T) {
	type options = []listener.Option
	topic, placed := listener.Topics("orders"), listener.On("order.placed", (*till).Placed)
	type typo struct {
		Key string `kafka:"keey"`
	}
	type mixed struct {
		Key   string `kafka:"key"`
		Total int    `json:"total"`
	}
	type wrongType struct {
		Offset string `kafka:"offset"`
	}
	type hidden struct{ total int }
	_ = hidden{}.total

	for want, options := range map[string]options{
		`listener till: two handlers for event-type "order.placed": Placed and Refund`: {topic, placed, listener.On("order.placed", (*till).Refund)},
		`two handlers for field meta.type "order.placed"`:                              {topic, placed, placed, listener.TypeField("meta.type")},
		"not both in kind and in field type":                                           {topic, placed, listener.TypeHeader("kind"), listener.TypeField("type")},
		"not both in CloudEvents type and in schema name":                              {topic, placed, listener.CloudEvents(), listener.TypeSchema()},
		"handler Placed: listener.TypeSchema needs a format":                           {topic, placed, listener.TypeSchema()},
		"listener.TypeField needs a field's name":                                      {topic, placed, listener.TypeField("")},
		"listener.TypeFunc needs a function":                                           {topic, placed, listener.TypeFunc(nil)},
		"NO_SUCH_TOPIC: required, because of the name ${NO_SUCH_TOPIC}":                {listener.Topics("${NO_SUCH_TOPIC}"), placed},
		"handler Placed: listener.Timeout(0s)":                                         {topic, listener.On("x", (*till).Placed, listener.Timeout(0))},
		"in place of listener.RetryTopics":                                             {topic, placed, state.Keep[int]("n"), listener.RetryTopics(time.Second)},
		"and listener.Unordered contradict":                                            {topic, placed, listener.Unordered(), listener.PartitionOrder()},
		"and listener.FromTime contradict":                                             {topic, placed, listener.FromLatest(), listener.FromTime(time.Now())},
		"nor Records above 1,000":                                                      {topic, listener.OnBatch(takes[[]Order], listener.Batch{Records: 1001})},
		"handler answers: its result has nowhere to go":                                {topic, listener.Respond("x", answers)},
		"handler Placed returns no result":                                             {topic, listener.On("x", (*till).Placed, listener.SendTo("y"))},
		"listener.TopicPattern: error parsing":                                         {listener.TopicPattern("orders("), placed},
		"Broadcast keeps nothing":                                                      {topic, placed, listener.Broadcast(), listener.ExactlyOnce()},
		"string is neither a listener.Middleware":                                      {topic, placed, listener.Use("audit")},
		"listener.RateLimit(0)":                                                        {topic, placed, listener.RateLimit(0)},
		"listener.Breaker(0, 1s)":                                                      {topic, placed, listener.Breaker(0, time.Second)},
		"cannot span two clusters":                                                     {topic, placed, listener.ExactlyOnce(), listener.Emits[int]("eu/totals")},
		"its topics are on different clusters":                                         {listener.Topics("a", "eu/a"), placed},
		"no topic":                                                                     {placed},
		"no handler":                                                                   {topic},
		`topic "my orders"`:                                                            {listener.Topics("my orders"), placed},
		`field Key of listener_test.typo: unknown`:                                     {topic, listener.OnEvery(takes[typo])},
		"field Total of listener_test.mixed":                                           {topic, listener.OnEvery(takes[mixed])},
		"its type must be int64, not string":                                           {topic, listener.OnEvery(takes[wrongType])},
		"by value, not by pointer":                                                     {topic, listener.OnEvery(takes[*listener.Record])},
		"cannot be decoded into chan int":                                              {topic, listener.OnEvery(takes[chan int])},
		"a tombstone has no payload":                                                   {topic, listener.OnTombstone((*till).Placed)},
		"OnEvery takes all records":                                                    {topic, placed, listener.OnEvery((*till).Refund)},
		"but the constructor returns":                                                  {topic, listener.On("x", (*Billing).Placed)},
		"nor Max less than First":                                                      {topic, placed, listener.Retry(listener.Backoff{First: time.Minute, Max: time.Second})},
		"topic a is declared twice":                                                    {topic, placed, listener.Emits[int]("a"), listener.Emits[int]("a")},
		`"3-1" is not a partition or a range`:                                          {topic, placed, listener.Partitions("0; 3 - 1")},
		"no commits that a transaction could hold":                                     {topic, placed, listener.ShareGroup("g"), listener.ExactlyOnce()},
		"give each a listener.InTopic":                                                 {listener.Topics("a", "b"), placed, placed},
		"listener.InTopic follows a handler's method":                                  {topic, placed, listener.InTopic("a")},
		"remove listener.Unordered":                                                    {topic, placed, state.Keep[int]("n"), listener.Unordered()},
		`state "n" is declared twice`:                                                  {topic, placed, state.Keep[int]("n"), state.Keep[bool]("n")},
		"total of listener_test.hidden is unexp":                                       {topic, placed, state.KeepMap[string, []hidden]("n")},
	} {
		if err := startUp(t, listener.For(newTill, append(options, listener.Group("till"))...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestAListenerWithoutAGroupIsRefusedWithTheNameThatItHad(t *testing.T) {
	options := []listener.Option{listener.Topics("orders"), listener.OnEvery((*till).Placed)}
	for _, unnamed := range [][]listener.Option{options, append(options, listener.Group(""))} {
		if err := startUp(t, listener.For(newTill, unnamed...)); err == nil || !strings.Contains(err.Error(), `listener.Group("listener_test")`) {
			t.Errorf("got %v", err)
		}
	}
	// Each run of such a listener has a group of its own.
	if err := startUp(t, listener.For(newTill, append(options, listener.Broadcast())...)); err == nil || err.Error() != "it started" {
		t.Errorf("a broadcast listener: %v", err)
	}
}

func TestOutputOutsideAHandlerSaysWhatToUse(t *testing.T) {
	if err := (listener.Output[int]{}).Emit(t.Context(), "k", 1); err == nil || !strings.Contains(err.Error(), "listener.Producer") {
		t.Errorf("got %v", err)
	}
}
