package otlp_test

import (
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/app/otlp"
)

func Example() {
	service := fx.Options( /* your listeners */ )
	app.Run(service, otlp.Module)
}
