package orders

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// FulfilGroup is the consumer group of [Fulfil].
const FulfilGroup = "orders-fulfil"

// Fulfil gives each order exactly one outcome, and answers GET /orders/{id} on any replica.
var Fulfil = fx.Options(
	app.Settings[FulfilSettings](""),
	state.ReadTable[string, Customer](CustomersTopic),
	listener.For(newFulfiller,
		listener.Group(FulfilGroup),
		listener.Topics(OrdersTopic, PaymentsTopic),
		listener.Emits[Outcome](OutcomesTopic, listener.Type(OrderSettled)),
		state.Keep[account]("accounts"),
		state.KeepTimers[struct{}]("timeouts", state.WallClock),

		listener.On(OrderPlaced, (*fulfiller).placed),
		listener.On(PaymentReceived, (*fulfiller).received),
		state.OnTimer((*fulfiller).expired),
	),
)

// FulfilSettings are those of [Fulfil].
type FulfilSettings struct {
	// PaymentTimeout counts from the timestamp of an order's record.
	PaymentTimeout time.Duration `split_words:"true" default:"15m"`
}

// Validate is called at start-up.
func (s FulfilSettings) Validate() error {
	if s.PaymentTimeout <= 0 {
		return errors.New("PAYMENT_TIMEOUT must be positive")
	}
	return nil
}

func newFulfiller(s FulfilSettings, accounts state.Value[account], timeouts state.Timers[struct{}],
	customers state.Table[string, Customer], outcomes listener.Output[Outcome], mux *http.ServeMux,
) *fulfiller {
	f := &fulfiller{s.PaymentTimeout, accounts, timeouts, customers, outcomes}
	mux.HandleFunc("GET /orders/{id}", f.status)
	return f
}

func (f *fulfiller) status(w http.ResponseWriter, r *http.Request) {
	switch a, _, err := f.accounts.Query(r.Context(), r.PathValue("id")); {
	case errors.Is(err, state.ErrUnavailable):
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case a.Order == nil:
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]Status{"status": a.Status})
	}
}
