package disk_test

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

func ExampleState() {
	type Accounts struct{ balance state.Value[int] }

	module := listener.For(func(balance state.Value[int]) *Accounts { return &Accounts{balance} },
		listener.Group("accounts"),
		listener.Topics("payments"),
		state.Keep[int]("balance"),
		disk.State(),
		listener.OnEvery(func(a *Accounts, ctx context.Context, amount int) error {
			balance, _ := a.balance.Get(ctx)
			fmt.Println("balance", balance+amount)
			return a.balance.Set(ctx, balance+amount)
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module, listenertest.OnBroker())
	a.Send("payments", "ada", 30)
	a.Send("payments", "ada", 12)
	// Output:
	// balance 30
	// balance 42
}
