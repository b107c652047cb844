package listenertest_test

import (
	"context"
	"fmt"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

type Fee int

type Receipt struct{ Balance int }

type Accounts struct {
	fee      Fee
	balance  state.Value[int]
	receipts listener.Output[Receipt]
}

func NewAccounts(fee Fee, balance state.Value[int], receipts listener.Output[Receipt]) *Accounts {
	return &Accounts{fee, balance, receipts}
}

func (a *Accounts) Paid(ctx context.Context, amount int) error {
	balance, _ := a.balance.Get(ctx)
	balance += amount - int(a.fee)
	if err := a.balance.Set(ctx, balance); err != nil {
		return err
	}
	return a.receipts.Emit(ctx, "", Receipt{balance})
}

var Module = fx.Options(fx.Supply(Fee(5)), listener.For(NewAccounts,
	listener.Group("accounts"),
	listener.Topics("payments"),
	listener.Emits[Receipt]("receipts"),
	state.Keep[int]("balance"),
	listener.On("paid", (*Accounts).Paid),
))

func Example() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, Module, fx.Replace(Fee(1)))

	a.Send("payments", "ada", 30, listener.Type("paid"))
	a.Send("payments", "ada", "thirty", listener.Type("paid"))

	fmt.Println(listenertest.Emitted[Receipt](a, "receipts")[0].Value)
	fmt.Println(listenertest.Value[int](a, "balance", "ada"))
	fmt.Println(a.DeadLetters("payments")[0].Failure().Cause)
	// Output:
	// {29}
	// 29 true
	// headwater.Undecodable
}

func ExampleOnBroker() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, Module, listenertest.OnBroker())

	a.Send("payments", "ada", 30, listener.Type("paid"))
	fmt.Println(listenertest.Value[int](a, "balance", "ada"))
	// Output: 25 true
}
