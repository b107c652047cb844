package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"sync"
	"testing"
)

var builds struct {
	sync.Mutex
	byPackage map[string]func() (string, error)
}

// Build compiles a main package once per test binary, with the race detector
// if the tests have it, and returns the program's path. The package is an
// import path, or relative to the module's root: "./cmd/kongo".
func Build(t testing.TB, pkg string) string {
	t.Helper()
	requireMain(t)
	builds.Lock()
	if builds.byPackage == nil {
		builds.byPackage = map[string]func() (string, error){}
	}
	if builds.byPackage[pkg] == nil {
		builds.byPackage[pkg] = sync.OnceValues(func() (string, error) { return compile(pkg) })
	}
	build := builds.byPackage[pkg]
	builds.Unlock()

	program, err := build()
	must(t, "build "+pkg, err)
	return program
}

func compile(pkg string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(scratch, "bin-")
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, path.Base(pkg))
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", Race), "-buildvcs=false", "-o", program, pkg)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return program, nil
}
