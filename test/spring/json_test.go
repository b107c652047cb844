package spring

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/fx"

	"github.com/headwater/headwater/codec/javatime"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

type placed struct {
	ID     string                 `json:"id"`
	At     javatime.Instant       `json:"at"`
	Offset javatime.Instant       `json:"offset"`
	Zoned  javatime.Instant       `json:"zoned"`
	Legacy javatime.Instant       `json:"legacy"`
	Local  javatime.LocalDateTime `json:"local"`
	Day    javatime.LocalDate     `json:"day"`
	Within javatime.Duration      `json:"within"`
}

type cancelled struct {
	ID string `json:"id"`
}

type placedRecord struct {
	Order    placed             `kafka:"payload"`
	Tenant   string             `kafka:"header=tenant"`
	Trace    uuid.UUID          `kafka:"header=trace"`
	Priority int                `kafka:"header=priority"`
	Urgent   bool               `kafka:"header=urgent"`
	Sent     time.Time          `kafka:"header=sent"`
	Due      javatime.LocalDate `kafka:"header=due"`
}

const (
	trace   = "123e4567-e89b-12d3-a456-426614174000"
	instant = "2026-03-01T12:30:45.123Z"
)

func TestJSONReachesTheRightHandlersBothWays(t *testing.T) {
	k := newKafka(t, 1, "to-go", "to-spring")
	// One type goes by a token, and the other by its class's name.
	const cancelledClass = "interop.Typed$Cancelled"
	spring := startSpring(t, k, "Typed", springJSON("placed:interop.Typed$Placed")...)
	utc := func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
	var (
		ours          notebook
		orders        listener.Producer[placed]
		cancellations listener.Producer[cancelled]
	)
	startHeadwater(t, k,
		listener.For(ours.self, listener.Group("go"), listener.Topics("to-go"), listener.TypeHeader(listener.SpringTypeHeader),
			listener.On("placed", func(n *notebook, _ context.Context, r placedRecord) error {
				o := r.Order
				n.note("placed", o.ID, utc(o.At.Time), utc(o.Offset.Time), utc(o.Zoned.Time), utc(o.Legacy.Time), utc(o.Local.Time), utc(o.Day.Time), o.Within,
					r.Tenant, r.Trace, r.Priority, r.Urgent, utc(r.Sent), utc(r.Due.Time))
				return nil
			}),
			listener.On(cancelledClass, func(n *notebook, _ context.Context, c cancelled) error { n.note("cancelled", c.ID); return nil }),
			listener.OnDeadLetter(func(n *notebook, _ context.Context, r listener.Record) error { n.note(r.Failure()); return nil }),
		),
		listener.Produces[placed]("to-spring", listener.SpringType("placed")),
		listener.Produces[cancelled]("to-spring", listener.SpringType(cancelledClass)),
		fx.Populate(&orders, &cancellations),
	)

	instants := strings.Repeat(" "+instant, 4)
	var want []string
	for _, form := range []string{"text", "nanos", "millis"} {
		spring.act(form)
		want = append(want, "cancelled "+form, "placed "+form+instants+
			" 2026-03-01T13:30:45.123Z 2026-03-01T00:00:00Z 1h30m0.5s Zürich "+trace+" 7 true "+instant+" 2026-03-01T00:00:00Z")
	}
	expect(t, &ours, want...)
	for i, field := range []string{`"at":"` + instant, `"at":1772368245.123000000`, `"at":1772368245123`} {
		if value := string(k.Read("to-go")[2*i].Value); !strings.Contains(value, field) {
			t.Errorf("Jackson wrote %s, without %s", value, field)
		}
	}

	at := javatime.Instant{Time: time.Date(2026, 3, 1, 13, 30, 45, 123e6, time.FixedZone("", 3600))}
	order := placed{"注文", at, at, at, at, javatime.LocalDateTime(at), javatime.LocalDate(at), javatime.Duration{Duration: 5400500 * time.Millisecond}}
	must(t, orders.Send(t.Context(), "k", order, listener.Header{Name: "tenant", Value: []byte("Zürich")},
		listener.Header{Name: "trace", Value: []byte(trace)}, listener.Header{Name: "priority", Value: []byte("7")},
		// Without this, Spring takes the bytes of a number's text for a binary number.
		listener.Header{Name: "spring_json_header_types", Value: []byte(`{"priority":"java.lang.Integer","trace":"java.lang.String"}`)}))
	must(t, cancellations.Send(t.Context(), "k", cancelled{"o2"}))
	expect(t, spring, "placed 注文"+instants+" 2026-03-01T13:30:45.123 2026-03-01 PT1H30M0.5S Zürich "+trace+" 7", "cancelled o2")
}

func TestTypeHeaderThatTheMapperQuotesIsRouted(t *testing.T) {
	k := newKafka(t, 1, "to-go", "to-spring")
	spring := startSpring(t, k, "Typed", springJSON("placed:interop.Typed$Placed")...)
	type typed struct {
		Type string `kafka:"header=event-type"`
	}
	var ours notebook
	startHeadwater(t, k, listener.For(ours.self, listener.Group("go"), listener.Topics("to-go"),
		listener.On("order.cancelled", func(n *notebook, _ context.Context, r typed) error { n.note(r.Type); return nil })))
	spring.act("quoted")
	expect(t, &ours, "order.cancelled")
	if written := harness.Header(k.Read("to-go")[0], "event-type"); written != `"order.cancelled"` {
		t.Errorf("Spring wrote %s, without quotes", written)
	}
}
