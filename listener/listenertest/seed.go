package listenertest

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"go.uber.org/fx"
)

const seedVariable = "HEADWATER_TEST_SEED"

type seed struct {
	fx.Option
	n uint64
}

// Seed, as an argument of [New], fixes the order in which the backlogs of a topic's partitions are read. Without it, the
// seed is HEADWATER_TEST_SEED or else a new one for each run, and a test that fails prints it.
func Seed(n uint64) fx.Option { return seed{fx.Options(), n} }

func seedOf(t testing.TB, modules []fx.Option) uint64 {
	t.Helper()
	for _, module := range modules {
		if fixed, is := module.(seed); is {
			return fixed.n
		}
	}
	n := rand.Uint64N(1e9)
	if text := os.Getenv(seedVariable); text != "" {
		var err error
		if n, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatalf("listenertest: %s: %q is not a whole number", seedVariable, text)
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("listenertest: to read the partitions in the same order again, set %s=%d", seedVariable, n)
		}
	})
	return n
}
