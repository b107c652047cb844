package protobuf_test

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec/protobuf"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type Timetable struct{}

func NewTimetable() *Timetable { return &Timetable{} }

// Delayed takes a generated message.
func (*Timetable) Delayed(_ context.Context, by *durationpb.Duration) error {
	fmt.Println("delayed by", by.AsDuration())
	return nil
}

func ExampleFormat() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewTimetable,
		listener.Group("timetable"),
		listener.Topics("delays"),
		listener.Format(protobuf.Format()),
		listener.OnEvery((*Timetable).Delayed),
	))

	a.Send("delays", "train-7", []byte{0x08, 90})
	// Output: delayed by 1m30s
}

func ExampleRegistered() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t,
		app.Env(map[string]string{"SCHEMA_REGISTRY_URL": "mock://"}), // A registry in memory.
		listener.For(NewTimetable,
			listener.Group("timetable"),
			listener.Topics("delays"),
			listener.Format(protobuf.Registered()),
			listener.OnEvery((*Timetable).Delayed),
		),
	)

	a.Send("delays", "train-7", &durationpb.Duration{Seconds: 90})
	fmt.Printf("% x\n", a.Records("delays")[0].Value)
	// Output:
	// delayed by 1m30s
	// 00 00 00 00 01 00 08 5a
}
