package app_test

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type mailer struct{}

func (mailer) Send(_ context.Context, text string) error {
	fmt.Println("sent", text)
	return nil
}

func ExampleControl() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	var control *app.Control
	a := listenertest.New(t, fx.Populate(&control),
		listener.For(func() mailer { return mailer{} }, listener.Group("mail"), listener.Topics("letters"), listener.OnEvery(mailer.Send)))

	fmt.Println(control.Pause("mail"))
	a.Send("letters", "ada", "hello")
	fmt.Println("paused:", control.Paused("mail"))
	fmt.Println(control.Resume("mail"))
	a.Advance(0)
	// Output:
	// <nil>
	// paused: true
	// <nil>
	// sent hello
}

func ExampleControl_SeekToTime() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	var control *app.Control
	a := listenertest.New(t, fx.Populate(&control),
		listener.For(func() mailer { return mailer{} }, listener.Group("mail"), listener.Topics("letters"), listener.OnEvery(mailer.Send), listener.OnDemand()))

	a.Send("letters", "ada", "hello")
	fmt.Println("started:", !control.Paused("mail"))
	_ = control.Resume("mail")
	a.Advance(0)
	_ = control.SeekToTime(context.Background(), "mail", time.Time{})
	a.Advance(0)
	// Output:
	// started: false
	// sent hello
	// sent hello
}
