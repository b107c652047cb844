package harness

import (
	"context"
	"fmt"
	"testing"
)

// Row is what a state.Table has for a key: its value, "none" or the error.
func Row[K, V any](t testing.TB, table interface {
	Get(context.Context, K) (V, bool, error)
}, key K) string {
	value, found, err := table.Get(t.Context(), key)
	if err != nil {
		return "error: " + err.Error()
	} else if !found {
		return "none"
	}
	return fmt.Sprint(value)
}
