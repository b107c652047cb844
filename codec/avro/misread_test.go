package avro_test

import (
	"fmt"
	"math/big"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/internal/format/registry/registrytest"
)

type holder[T any] struct {
	X T `avro:"x"`
}

// reading sends data as the field x of one type, and reads it as that of another. It
// returns the value as text, or the dead letter's message.
func reading[T any](t *testing.T, written, data, read string) string {
	t.Helper()
	server := registrytest.Start(t)
	in := listen[holder[T]](t, avro.Registered(record("R", field("x", read))), server.Env())
	in.Send("in", "k", []byte(frame(server.Add(registrytest.Schema{Subject: "in-value", Text: record("R", field("x", written))}))+data))
	if letters := in.DeadLetters("in"); len(letters) > 0 {
		return letters[0].Failure().Cause + ": " + letters[0].Failure().Message
	}
	if number, ok := any(in.got[0].X).(*big.Rat); ok && number != nil {
		return number.FloatString(4)
	}
	return fmt.Sprint(in.got[0].X)
}

func is(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func undecodable(t *testing.T, got, cause string) {
	t.Helper()
	if !strings.HasPrefix(got, "headwater.Undecodable") || !strings.Contains(got, cause) {
		t.Errorf("got %s, want it undecodable because of %q", got, cause)
	}
}

func decimal(scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":9,"scale":%d}`, scale)
}

func fixedDecimal(scale int) string {
	return fmt.Sprintf(`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4,"scale":%d}`, scale)
}

func logical(kind, name string) string { return `{"type":"` + kind + `","logicalType":"` + name + `"}` }

func optional(schema string) string { return `["null",` + schema + `]` }

func TestDecimalKeepsItsValueOrIsUndecodable(t *testing.T) {
	const n1234 = "\x04\xd2"
	is(t, reading[*big.Rat](t, decimal(2), str(n1234), decimal(4)), "12.3400")
	is(t, reading[*big.Rat](t, decimal(2), str("\xfb\x32"), decimal(1)), "-12.3000")
	is(t, reading[*big.Rat](t, fixedDecimal(2), n1234, fixedDecimal(3)), "12.3400")
	is(t, reading[*big.Rat](t, decimal(2), str(n1234), optional(decimal(4))), "12.3400")
	is(t, reading[*big.Rat](t, optional(decimal(2)), long(1)+str(n1234), optional(decimal(2))), "12.3400")
	is(t, reading[*big.Rat](t, optional(fixedDecimal(2)), long(1)+n1234, optional(fixedDecimal(2))), "12.3400")
	is(t, reading[*big.Rat](t, optional(decimal(2)), long(0), optional(decimal(2))), "<nil>")
	undecodable(t, reading[*big.Rat](t, decimal(2), str(n1234), decimal(1)), "field x: the decimal 12.34 does not fit a scale of 1")
	undecodable(t, reading[*big.Rat](t, fixedDecimal(2), n1234, fixedDecimal(4)), "does not fit 2 bytes")
	undecodable(t, reading[*big.Rat](t, `"string"`, str("12.34"), decimal(2)), "string cannot be read as decimal")
	undecodable(t, reading[string](t, decimal(2), str(n1234), `"string"`), "decimal cannot be read as string")
	undecodable(t, reading[*big.Rat](t, logical("bytes", "big-decimal"), str(str(n1234)+long(2)), decimal(2)), "big-decimal cannot be read as decimal")
}

func TestTimeKeepsItsValueOrIsUndecodable(t *testing.T) {
	const at, text = 1772368245123, "2026-03-01 12:30:45.123 +0000 UTC"
	millis, micros, nanos := logical("long", "timestamp-millis"), logical("long", "timestamp-micros"), logical("long", "timestamp-nanos")
	is(t, reading[time.Time](t, millis, long(at), micros), text)
	is(t, reading[time.Time](t, micros, long(at*1000), millis), text)
	is(t, reading[time.Time](t, millis, long(at), nanos), text)
	is(t, reading[*time.Time](t, nanos, long(at*1e6), optional(micros)), text)
	is(t, reading[time.Time](t, `"long"`, long(at), millis), text)
	is(t, reading[time.Time](t, optional(millis), long(1)+long(at), optional(millis)), text)
	is(t, reading[time.Duration](t, logical("int", "time-millis"), long(1500), logical("long", "time-micros")), "1.5s")
	undecodable(t, reading[time.Time](t, optional(millis), long(0), optional(millis)), "null cannot be read as long")
	undecodable(t, reading[time.Time](t, micros, long(at*1000+1), millis), "cannot be read exactly as timestamp-millis")
	undecodable(t, reading[time.Time](t, millis, long(1<<60), micros), "cannot be read exactly as timestamp-micros")
	undecodable(t, reading[time.Time](t, logical("int", "date"), long(20513), millis), "date cannot be read as timestamp-millis")
	undecodable(t, reading[time.Time](t, logical("long", "local-timestamp-millis"), long(at), millis), "local-timestamp-millis cannot be read as timestamp-millis")
	undecodable(t, reading[time.Time](t, logical("long", "timestamp-seconds"), long(at/1000), millis), "timestamp-seconds cannot be read as")
}

func TestNanosecondsStayANumberUnlessATimeIsAskedFor(t *testing.T) {
	nanos := logical("long", "timestamp-nanos")
	is(t, reading[any](t, nanos, long(7), nanos), "7")
	is(t, reading[any](t, optional(nanos), long(1)+long(7), optional(nanos)), "7")
	is(t, reading[time.Duration](t, nanos, long(7), nanos), "7ns")
}

func TestNumberOutOfRangeIsUndecodable(t *testing.T) {
	undecodable(t, reading[int](t, `"int"`, long(1<<33), `"int"`), "field x: the Avro data has 8589934592 where an int")
	undecodable(t, reading[int64](t, `"int"`, long(-1<<33), `"long"`), "where an int")
	undecodable(t, reading[int8](t, `"int"`, long(300), `"int"`), "field x: 300 is out of range for int8")
	undecodable(t, reading[[]uint16](t, `{"type":"array","items":"int"}`, long(1)+long(-1)+long(0), `{"type":"array","items":"int"}`), "out of range for uint16")
	undecodable(t, reading[*uint32](t, `"long"`, long(1<<33), optional(`"long"`)), "out of range for uint32")
	undecodable(t, reading[time.Duration](t, `"long"`, long(1<<62), logical("long", "time-micros")), "out of range for time.Duration")
	const enum = `{"type":"enum","name":"E","symbols":["A"]}`
	undecodable(t, reading[string](t, enum, long(1<<32), enum), "impossible")
	is(t, reading[int8](t, `"int"`, long(-128), `"int"`), "-128")
	is(t, reading[int32](t, `"int"`, long(1<<31-1), `"int"`), "2147483647")
}

func TestIntOutOfRangeIsNotWritten(t *testing.T) {
	format := avro.Format(record("R", field("x", optional(`"int"`))))
	if data, err := format.Encode(codec.Place{}, holder[*int]{new(1 << 33)}); err == nil {
		t.Errorf("2^33 was written as %x", data)
	}
	if data, err := format.Encode(codec.Place{}, holder[*int]{new(-1 << 31)}); err != nil || string(data) != long(1)+long(-1<<31) {
		t.Errorf("-2^31 was written as %x, %v", data, err)
	}
}

func TestLongDefaultKeepsAllItsDigits(t *testing.T) {
	server := registrytest.Start(t)
	in := listen[holder[int64]](t, avro.Registered(record("R", field("x", `"long","default":9007199254740993`))), server.Env())
	in.Send("in", "k", []byte(frame(server.Add(registrytest.Schema{Subject: "in-value", Text: record("R")}))))
	is(t, fmt.Sprint(in.got), "[{9007199254740993}]")
}

func TestSchemasThatJavaAcceptsAreRead(t *testing.T) {
	x := field("x", `"int"`)
	for name, c := range map[string]struct{ schema, more string }{
		"default of the wrong type": {record("R", x, field("y", `"int","default":"none"`)), long(0)},
		"null as a string default":  {record("R", x, field("y", `["string","null"],"default":null`)), long(1)},
		"namespace with a hyphen":   {record("my-server.db.R", x), ""},
		"letters beyond ASCII":      {record("R", x, field("größe", `{"type":"enum","name":"Maß","symbols":["groß","1x"]}`)), long(1)},
		"odd attributes":            {record("R", x, field("y", `"null","order":"DESCENDING","doc":7`)), ""},
		"comments":                  {"/* a \" */" + record("R", x, field("y", `"null","doc":"http://a"`)) + " // b", ""},
		"null namespace inside":     {record("a.R", x, field("y", `{"type":"fixed","name":"F","namespace":"","size":0}`), field("z", `"F"`)), ""},
		"use before definition":     {record("R", x, field("y", `"E"`), field("z", `{"type":"enum","name":"E","symbols":["A"]}`)), long(0) + long(0)},
		"empty enum and union":      {record("R", x, field("y", optional(`{"type":"enum","name":"E","symbols":[]}`)), field("z", `{"type":"array","items":[]}`)), long(0) + long(0)},
	} {
		t.Run(name, func(t *testing.T) {
			server := registrytest.Start(t)
			in := listen[holder[int]](t, avro.Registered(record("R", x)), server.Env())
			in.Send("in", "k", []byte(frame(server.Add(registrytest.Schema{Subject: "in-value", Text: c.schema}))+long(7)+c.more))
			is(t, fmt.Sprint(in.got), "[{7}]")
		})
	}
}

func TestServiceCanHaveSuchASchemaAsItsOwn(t *testing.T) {
	type row struct {
		Size int `avro:"größe"`
	}
	in := listen[row](t, avro.Format(record("my-server.db.R", field("größe", `"int","default":null`))))
	in.Send("in", "k", row{7})
	is(t, fmt.Sprint(in.got), "[{7}]")
}

type blob []byte

func TestTopLevelBytesHaveNoLengthInAFrame(t *testing.T) {
	server := registrytest.Start(t)
	in := listen[blob](t, avro.Registered(`"bytes"`), server.Env())
	in.Send("in", "k", blob("abc"))
	in.Send("in", "k", []byte(frame(1)+"\x06raw"))
	in.Send("in", "k", []byte(frame(1)))
	is(t, string(in.Records("in")[0].Value), frame(1)+"abc")
	is(t, fmt.Sprintf("%q", in.got), `["abc" "\x06raw" ""]`)
}

func TestJunkThatLooksLikeAGUIDIsADeadLetterOnAnOlderRegistry(t *testing.T) {
	in := listen[string](t, avro.Registered(`"string"`), registrytest.StartWithoutGUIDs(t).Env())
	in.refuses(t, "\x01 junk of more than sixteen bytes", "no lookup by GUID")
}

func TestFixedAsUint64IsNotMixedUpBetweenWorkers(t *testing.T) {
	format := avro.Format(`{"type":"fixed","name":"F","size":8}`)
	var workers sync.WaitGroup
	for want := range uint64(4) {
		workers.Go(func() {
			for range 1000 {
				var got uint64
				data, _ := format.Encode(codec.Place{}, want)
				if err := format.Decode(codec.Place{}, data, &got); err != nil || got != want {
					t.Errorf("%d came back as %d, %v", want, got, err)
					return
				}
			}
		})
	}
	workers.Wait()
}
