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

// program says what to compile.
type program struct {
	pkg string
	// commit is empty for the working tree.
	commit string
	franz  bool
}

var builds struct {
	sync.Mutex
	byProgram map[program]func() (string, error)
}

// Build compiles a main package once per test binary, with the Kafka client and the
// race detector that the tests have, and returns the program's path. The package is an
// import path, or relative to the module's root: "./cmd/kongo".
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return build(t, program{pkg: pkg, franz: Franz})
}

// BuildOnFranz is Build with franz-go as the Kafka client.
func BuildOnFranz(t testing.TB, pkg string) string {
	t.Helper()
	return build(t, program{pkg: pkg, franz: true})
}

// BuildAt is Build for the code of a commit. It skips the test where the repository's
// history does not reach that far.
func BuildAt(t testing.TB, commit, pkg string) string {
	t.Helper()
	root, err := moduleRoot()
	must(t, "build "+pkg, err)
	if run(root, "git", "cat-file", "-e", commit+"^{commit}") != nil {
		t.Skipf("needs commit %s, which this copy of the repository does not have", commit)
	}
	return build(t, program{pkg: pkg, commit: commit, franz: Franz})
}

func build(t testing.TB, p program) string {
	t.Helper()
	requireMain(t)
	builds.Lock()
	if builds.byProgram == nil {
		builds.byProgram = map[program]func() (string, error){}
	}
	if builds.byProgram[p] == nil {
		builds.byProgram[p] = sync.OnceValues(p.compile)
	}
	compile := builds.byProgram[p]
	builds.Unlock()

	path, err := compile()
	must(t, "build "+p.pkg, err)
	return path
}

func (p program) compile() (string, error) {
	source, err := moduleRoot()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(scratch, "bin-")
	if err == nil && p.commit != "" {
		source, err = checkOut(source, p.commit, filepath.Join(dir, "source"))
	}
	if err != nil {
		return "", err
	}
	output := filepath.Join(dir, path.Base(p.pkg))
	args := []string{"build", fmt.Sprintf("-race=%t", Race), "-buildvcs=false", "-o", output}
	if p.franz {
		args = append(args, "-tags=franz")
	}
	return output, run(source, "go", append(args, p.pkg)...)
}

// checkOut copies a commit's files to a new directory, and leaves the repository as it is.
func checkOut(root, commit, dir string) (string, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	if err := run(root, "git", "archive", "--output", dir+".tar", commit); err != nil {
		return "", err
	}
	return dir, run(dir, "tar", "-xf", dir+".tar")
}

func run(dir, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, out)
	}
	return nil
}
