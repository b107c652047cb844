package codec_test

import (
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func roundTrip[T any](t *testing.T, format codec.Format, value T, want string) {
	t.Helper()
	data, err := format.Encode(codec.Place{}, value)
	if err != nil || string(data) != want || data == nil {
		t.Errorf("%T wrote %v as %q, %v", format, value, data, err)
	}
	var back T
	if err := format.Decode(codec.Place{}, data, &back); err != nil || !reflect.DeepEqual(back, value) {
		t.Errorf("%T read %q as %v, %v", format, data, back, err)
	}
}

func TestFormatsReadWhatTheyWrite(t *testing.T) {
	roundTrip(t, codec.Default, "a", "a")
	roundTrip(t, codec.Default, []int{1}, "[1]")
	roundTrip(t, codec.JSON, "a", `"a"`)
	roundTrip(t, codec.Text, "", "")
	roundTrip(t, codec.Text, new(-7), "-7")
	roundTrip(t, codec.Text, uint8(7), "7")
	roundTrip(t, codec.Text, float32(0.1), "0.1")
	roundTrip(t, codec.Text, true, "true")
	roundTrip(t, codec.Text, time.March, "3")
	roundTrip(t, codec.Text, time.Minute, "1m0s")
	roundTrip(t, codec.Text, netip.IPv6Loopback(), "::1")
	roundTrip(t, codec.BigEndian, int16(-2), "\xff\xfe")
	roundTrip(t, codec.BigEndian, int64(258), "\x00\x00\x00\x00\x00\x00\x01\x02")
	roundTrip(t, codec.BigEndian, float32(1.5), "\x3f\xc0\x00\x00")
}

func TestFormatsRefuseWhatDoesNotFit(t *testing.T) {
	read := func(format codec.Format, data string, target any) error {
		return format.Decode(codec.Place{}, []byte(data), target)
	}
	write := func(format codec.Format, value any) error {
		_, err := format.Encode(codec.Place{}, value)
		return err
	}
	for i, err := range []error{
		read(codec.JSON, "a", new(string)), read(codec.JSON, "null", new(string)),
		read(codec.Text, "300", new(int8)), read(codec.Text, "a", new(struct{})),
		read(codec.BigEndian, "1234", new(int64)), read(codec.BigEndian, "12345678", new(int32)), read(codec.BigEndian, "12345678", new(int)),
		write(codec.Text, struct{}{}), write(codec.Text, (*int)(nil)), write(codec.Text, nil),
		write(codec.BigEndian, 7), write(codec.BigEndian, "a"), write(codec.BigEndian, (*int64)(nil)), write(codec.BigEndian, nil),
	} {
		if err == nil {
			t.Errorf("case %d passed", i)
		}
	}
}

// Scores has the keys of Java's LongSerializer on both topics.
type Scores struct{ doubled listener.Output[int] }

type Score struct {
	Player int64 `kafka:"key"`
	Points int   `kafka:"payload"`
}

func (s *Scores) Double(ctx context.Context, score Score) error {
	return s.doubled.EmitKeyed(ctx, score.Player, 2*score.Points)
}

func ExampleFormat() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	longKeys := listener.KeyFormat(codec.BigEndian)
	a := listenertest.New(t, listener.For(func(doubled listener.Output[int]) *Scores { return &Scores{doubled} },
		listener.Group("service"),
		listener.Topics("scores"), longKeys, listener.Format(codec.Text),
		listener.OnEvery((*Scores).Double),
		listener.Emits[int]("doubled", longKeys, listener.Format(codec.Text)),
	))

	a.Send("scores", int64(258), 21)
	r := a.Records("doubled")[0]
	fmt.Printf("%x %s\n", r.Key, r.Value)
	// Output: 0000000000000102 42
}
