package deploy

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// scratch holds what the tests share.
var scratch string

func TestMain(m *testing.M) {
	// The harness finds its scripts through the module of the working directory.
	err := os.Chdir("../..")
	if err == nil {
		scratch, err = os.MkdirTemp("", "headwater-deploy-")
	}
	if err != nil {
		log.Fatal(err)
	}
	harness.Main(m)
	if err := os.RemoveAll(scratch); err != nil {
		log.Fatal(err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, exec.ErrNotFound) {
		t.Fatalf("%v: run these tests through scripts/test-deploy.sh", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// output returns a command's standard output, or an error with its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), nil
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := output(exec.CommandContext(t.Context(), program, args...))
	must(t, err)
	return out
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
