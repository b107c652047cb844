package example

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

// T lets an Example use package listenertest, which wants a test's *testing.T.
type T struct {
	testing.TB
	cleanups []func()
}

// Close ends the example as the end of a test would.
func (t *T) Close() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

// Cleanup implements testing.TB.
func (t *T) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// Helper implements testing.TB.
func (*T) Helper() {}

// Logf implements testing.TB.
func (*T) Logf(string, ...any) {}

// Errorf spoils the example's output.
func (*T) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

// Fatal shows why the example cannot go on.
func (t *T) Fatal(args ...any) { t.Fatalf("%s", fmt.Sprint(args...)) }

// Fatalf shows why the example cannot go on.
func (t *T) Fatalf(format string, args ...any) {
	t.Close()
	panic(fmt.Sprintf(format, args...))
}

// TempDir implements testing.TB.
func (t *T) TempDir() string {
	dir := must(os.MkdirTemp("", "example"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Failed is never true, since an example ends at its first failure.
func (*T) Failed() bool { return false }
