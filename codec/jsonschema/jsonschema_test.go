package jsonschema_test

import (
	"context"
	"slices"
	"testing"

	"github.com/headwater/headwater/codec/jsonschema"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func TestReadingNeedsNoRegistryButAFrame(t *testing.T) {
	var got []string
	a := listenertest.New(t, listener.For(NewBilling, listener.Group("service"), listener.Topics("in"), listener.Format(jsonschema.Registered(orderSchema)),
		listener.OnEvery(func(_ *Billing, _ context.Context, o Order) error { got = append(got, o.ID); return nil })))
	const id = "\x00\x00\x00\x00\x09"
	a.Send("in", "k", []byte(id+`{"id":"a"}`))
	a.Send("in", "k", []byte(id+"\ufeff"+`{"id":"b"}`))
	a.Send("in", "k", []byte(`{"id":"c"}`), listener.Header{Name: "__value_schema_id", Value: []byte(id)})
	bad := []string{`{"id":"d"}`, id, id + "null", id + "\x04o1"}
	for _, data := range bad {
		a.Send("in", "k", []byte(data))
	}
	if !slices.Equal(got, []string{"a", "b", "c"}) || len(a.DeadLetters("in")) != len(bad) {
		t.Errorf("got %q and %d dead letters", got, len(a.DeadLetters("in")))
	}
}
