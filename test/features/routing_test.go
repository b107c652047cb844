package features_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// as notes a handler's name with its parameter.
func as[P any](name string) func(*service, context.Context, P) error {
	return func(s *service, ctx context.Context, p P) error { return s.note(ctx, name+" ", p) }
}

// failures returns the cause and the message of each dead letter of the topic in.
func failures(a *listenertest.App) (all []string) {
	for _, letter := range a.DeadLetters("in") {
		all = append(all, strings.TrimPrefix(letter.Failure().Cause, "headwater.")+": "+letter.Failure().Message)
	}
	return all
}

func startWith(t *testing.T, got []string, want ...string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		got[i] = got[i][:min(len(got[i]), len(want[i]))]
	}
	equal(t, want, got)
}

func TestTypeThatSpringHasQuotedIsRoutedAndBoundWithoutQuotes(t *testing.T) {
	both(t, func(t *testing.T, s *service, start starter) {
		type typed struct {
			Type string            `kafka:"header=event-type"`
			All  map[string]string `kafka:"headers"`
		}
		a := start(s.on(listener.On("größe.set", func(s *service, ctx context.Context, r typed) error {
			return s.note(ctx, r.Type+" "+r.All["event-type"]+" "+r.All["other"])
		})))
		mapped, other := header("spring_json_header_types", `{"event-type":"java.lang.String"}`), header("other", `"q"`)
		a.Send("in", "k", "", header("event-type", `"größe.set"`), mapped, other)
		a.Send("in", "k", "", header("event-type", `"gr\u00f6\u00dfe.set"`), mapped, other)
		a.Send("in", "k", "", header("event-type", `"größe.set"`))
		s.want(`größe.set größe.set "q"`, `größe.set größe.set "q"`)
		startWith(t, failures(a), `Unroutable: no handler for event-type "\"größe.set\""`)
	})
}

// counted is JSON that counts how often it decodes.
type counted struct {
	codec.Format
	times *int
}

func (c counted) Decode(at codec.Place, data []byte, target any) error {
	*c.times++
	return c.Format.Decode(at, data, target)
}

type sized struct{ N int }

func TestFieldRoutesWithOneDecodeAndNeverIgnoresWhatItCannotRead(t *testing.T) {
	s, decodes := &service{t: t}, 0
	a := listenertest.New(t, s.on(listener.TypeField("meta.type"), listener.Format(counted{codec.JSON, &decodes}), listener.IgnoreOthers(),
		listener.On("a", as[sized]("a")), listener.On("7", as[sized]("seven"))))
	for _, value := range []string{
		`{"n":1,"meta":{"type":"a"}}`, "\ufeff" + `{"meta":{"type":7},"n":2}`,
		`{"meta":{"type":"b"}}`, `{"type":"a"}`, `{"meta":{"type":null}}`,
		`{"meta":{"type":"a"},"n":`, `{"meta":{"type":["a"]}}`, ``,
	} {
		a.Send("in", "k", []byte(value))
	}
	a.Send("in", "k", nil)
	s.want("a {1}", "seven {2}")
	equal(t, 2, decodes)
	const unreadable = "Unroutable: finding the field meta.type: "
	startWith(t, failures(a), unreadable+"the value is not a JSON object", unreadable+"it holds an object or an array", unreadable+"the value is not a JSON object")
}

func TestRecordWithoutTheFieldIsDeadLetteredOrFallsBack(t *testing.T) {
	s := &service{t: t}
	routes := []listener.Option{listener.TypeField("type"), listener.On("a", as[sized]("a"))}
	strict, lenient := listenertest.New(t, s.on(routes...)), listenertest.New(t, s.on(append(routes, listener.Fallback((*service).Handle))...))
	for _, value := range []string{`{}`, `{"type":"b"}`, `text`} {
		strict.Send("in", "k", value)
		lenient.Send("in", "k", value)
	}
	s.want(`{}`, `{"type":"b"}`, `text`)
	startWith(t, failures(strict), "Unroutable: the record has no field type", `Unroutable: no handler for field type "b"`, "Unroutable: finding")
}

func TestTypeFunctionThatFailsDeadLettersItsRecordOrMakesItsKeyWait(t *testing.T) {
	for name, others := range map[string]listener.Option{"ignored": listener.IgnoreOthers(), "batched": listener.OnBatch(as[[]string]("batch"), listener.Batch{})} {
		t.Run(name, func(t *testing.T) {
			s, down := &service{t: t}, true
			a := listenertest.New(t, s.on(others, listener.Retry(listener.Backoff{Attempts: 1}), listener.On("a", (*service).Handle),
				listener.TypeFunc(func(r listener.Record) (string, error) {
					if string(r.Value) == "panics" {
						panic("oh")
					} else if string(r.Value) == "waits" && down {
						return "", codec.Unavailable(errors.New("it is down"))
					}
					return "a", nil
				})))
			for _, value := range []string{"panics", "waits", "behind"} {
				a.Send("in", "k", value)
			}
			a.Advance(time.Hour)
			s.want()
			down = false
			a.Advance(time.Minute)
			s.want("waits", "behind")
			startWith(t, failures(a), "Panic: finding the type: it panicked: oh")
		})
	}
}

func TestTypeIsWrittenAsTheHeaderThatTheTopicsReadersUse(t *testing.T) {
	s := &service{t: t}
	var inside listener.Producer[string]
	var outside listener.Producer[int]
	a := listenertest.New(t, fx.Populate(&inside, &outside),
		listener.Produces[string]("in", listener.Type("a")), listener.Produces[int]("out", listener.Type("a"), listener.TypeAs(listener.SpringTypeHeader)),
		s.on(listener.TypeHeader("kind"), listener.On("a", as[string]("a")), listener.On("b", as[string]("b"))))
	for _, headers := range [][]listener.Header{nil, {listener.Type("b")}} {
		if err := errors.Join(inside.Send(t.Context(), "k", "x", headers...), outside.Send(t.Context(), "k", 1, headers...)); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, []listener.Header{listener.Type("b"), header("kind", "b")}, a.Records("in")[1].Headers)
	equal(t, []listener.Header{listener.SpringType("a")}, a.Records("out")[0].Headers)
	equal(t, []listener.Header{listener.SpringType("b")}, a.Records("out")[1].Headers)
	s.want("a x", "b x")
}
