package registry_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/codec/jsonschema"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type order struct {
	Total int `avro:"total"`
}

const orderSchema = `{"type":"record","name":"shop.Order","fields":[{"name":"total","type":"int"}]}`

// subjects writes a value to the topic orders, and lists what that has registered.
func subjects[T any](t *testing.T, format codec.Format, value T, settings map[string]string) (listed []string) {
	t.Helper()
	server := registrytest.Start(t)
	var producer listener.Producer[T]
	a := listenertest.New(t, server.Env(), app.Env(settings), listener.Produces[T]("orders", listener.Format(format)), fx.Populate(&producer))
	if err := producer.Send(t.Context(), "k", value); err != nil {
		t.Fatal(err)
	}
	if back := listenertest.Emitted[T](a, "orders")[0].Value; fmt.Sprint(back) != fmt.Sprint(value) {
		t.Errorf("%v came back as %v", value, back)
	}
	for _, s := range server.Schemas() {
		listed = append(listed, strings.TrimSuffix(fmt.Sprint(s.Subject, s.References), "[]"))
	}
	return listed
}

func TestSubjectFollowsTheStrategyAndTheContext(t *testing.T) {
	for _, c := range []struct {
		as       codec.Registration
		settings map[string]string
		want     string
	}{
		{want: "orders-value"},
		{as: codec.Registration{Strategy: codec.RecordName}, want: "NAME"},
		{as: codec.Registration{Strategy: codec.TopicRecordName}, want: "orders-NAME"},
		{as: codec.Registration{Strategy: codec.RecordName, Context: "eu"}, want: ":.eu:NAME"},
		{settings: map[string]string{"SCHEMA_REGISTRY_CONTEXT": ".us"}, want: ":.us:orders-value"},
		{as: codec.Registration{Context: "."}, settings: map[string]string{"SCHEMA_REGISTRY_CONTEXT": "us"}, want: "orders-value"},
	} {
		for name, got := range map[string][]string{
			"shop.Order":               subjects(t, avro.Registered(orderSchema, c.as), order{7}, c.settings),
			"Order":                    subjects(t, jsonschema.Registered(`{"title":"Order"}`, c.as), order{7}, c.settings),
			"google.protobuf.Duration": subjects(t, protobuf.Registered(c.as), &durationpb.Duration{Seconds: 7}, c.settings),
		} {
			if want := strings.Replace(c.want, "NAME", name, 1); !slices.Equal(got, []string{want}) {
				t.Errorf("it registered %q, not %q", got, want)
			}
		}
	}
}

func TestStrategyThatNeedsANameStopsStartUpWithoutOne(t *testing.T) {
	env, as := &topology.Environment{Vars: environ.Vars{"SCHEMA_REGISTRY_URL": "mock://"}}, codec.Registration{Strategy: codec.RecordName}
	for _, format := range []codec.Format{avro.Registered(`"string"`, as), jsonschema.Registered(`{}`, as)} {
		if _, err := env.Open(format, nil); err == nil || !strings.Contains(err.Error(), "subject name strategy") {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestReferencesAreRegisteredFirstAndOnce(t *testing.T) {
	type basket struct {
		Last  order   `avro:"last"`
		Lists []order `avro:"lists"`
	}
	orders := codec.Reference{Name: "shop.Order", Subject: "order", Schema: orderSchema}
	unused := codec.Reference{Name: "shop.List", Schema: `{"type":"record","name":"shop.List","fields":[{"name":"o","type":"Order"}]}`, References: []codec.Reference{orders}}
	const schema = `{"type":"record","name":"shop.Basket","fields":[{"name":"last","type":"Order"},{"name":"lists","type":{"type":"array","items":"Order"}}]}`
	got := subjects(t, avro.Registered(schema, codec.Registration{Context: "eu", References: []codec.Reference{unused, orders}}), basket{order{1}, []order{{2}}}, nil)
	if want := []string{":.eu:order", ":.eu:shop.List[{shop.Order order 1}]", ":.eu:orders-value[{shop.List shop.List 1} {shop.Order order 1}]"}; !slices.Equal(got, want) {
		t.Errorf("it registered %q", got)
	}
}

func TestOneIDInTwoContextsGivesEachTopicItsOwnSchema(t *testing.T) {
	server := registrytest.Start(t)
	fields := func(first, second string) string {
		return `{"type":"record","name":"shop.Order","fields":[{"name":"` + first + `","type":"int"},{"name":"` + second + `","type":"int"}]}`
	}
	server.Add(registrytest.Schema{Subject: "test.home-value", Text: fields("total", "tax")})
	server.Add(registrytest.Schema{Subject: ":.eu:test.abroad-value", Text: fields("tax", "total")})
	// The referring schema has id 2 in its context, and the subject "order" is in both.
	server.Add(registrytest.Schema{Subject: "order", Text: fields("total", "tax")})
	server.Add(registrytest.Schema{Subject: ":.us:order", Text: fields("tax", "total")})
	server.Add(registrytest.Schema{Subject: ":.us:test.far-value", Text: `["shop.Order"]`, References: []registrytest.Reference{{Name: "shop.Order", Subject: "order", Version: 1}}})

	var totals []int
	failed := map[int]bool{}
	a := listenertest.New(t, server.Env(), app.Env(map[string]string{"KAFKA_PREFIX": "test."}),
		listener.For(func() *relay { return nil }, listener.Group("service"), listener.Topics("home", "abroad", "far"), listener.Format(avro.Registered(orderSchema)), listener.RetryTopics(time.Second),
			listener.OnEvery(func(_ *relay, _ context.Context, o order) error {
				if totals = append(totals, o.Total); !failed[o.Total] {
					failed[o.Total] = true
					return fmt.Errorf("%d goes through the retry topic", o.Total)
				}
				return nil
			})))
	for _, sent := range [][2]string{{"home", "\x01\x02\x00"}, {"abroad", "\x01\x00\x04"}, {"far", "\x02\x00\x00\x06"}} {
		a.Send(sent[0], "k", []byte("\x00\x00\x00\x00"+sent[1]))
		a.Advance(time.Minute)
	}
	if !slices.Equal(totals, []int{1, 1, 2, 2, 3, 3}) {
		t.Errorf("the totals are %v", totals)
	}
}
