package app_test

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/example"
)

func ExampleSettings() {
	type Settings struct {
		Currency string        `default:"EUR"`
		DueIn    time.Duration `split_words:"true" required:"true"`
	}

	module := fx.Options(
		app.Settings[Settings]("BILLING"),
		app.Env(map[string]string{"BILLING_DUE_IN": "72h"}),
		app.Job(func(_ context.Context, s Settings) error {
			fmt.Println(s.Currency, s.DueIn)
			return nil
		}),
	)

	// A service's main would call app.Run(module).
	example.Run(module, "", "unused", nil)
	// Output: EUR 72h0m0s
}

func ExampleRunContext() {
	err := app.RunContext(context.Background(), app.Env(map[string]string{"SHUTDOWN_TIMEOUT": "30", "WORKERS": "many"}))
	fmt.Println(err)
	// Output:
	// bad settings:
	//   SHUTDOWN_TIMEOUT: want a duration with its unit, such as 30s or 250ms
	//   WORKERS: want a whole number
}
