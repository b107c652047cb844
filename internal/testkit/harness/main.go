package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const brokerVariable = "HEADWATER_TEST_BROKER"

// scratch holds what the tests of one binary share. Main sets and removes it.
var scratch string

// Main runs the tests and then removes the shared cluster and the built
// programs. Call it from TestMain.
func Main(m *testing.M) {
	if kind := os.Getenv(brokerVariable); kind != "" && kind != "embedded" && kind != "apache" {
		abort(fmt.Errorf("%s is %q: use embedded or apache", brokerVariable, kind))
	}
	var err error
	if scratch, err = os.MkdirTemp("", "headwater-test-"); err != nil {
		abort(err)
	}
	m.Run() // the test binary exits with its result once TestMain returns
	if err := destroySharedApache(); err != nil {
		abort(err)
	}
	if err := os.RemoveAll(scratch); err != nil {
		abort(err)
	}
}

// Apache reports whether the tests run on Apache Kafka.
func Apache() bool { return os.Getenv(brokerVariable) == "apache" }

func abort(err error) {
	fmt.Fprintln(os.Stderr, "harness:", err)
	os.Exit(1)
}

func requireMain(t testing.TB) {
	t.Helper()
	if scratch == "" {
		t.Fatal("harness: call harness.Main(m) from this package's TestMain")
	}
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module's root: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
})
