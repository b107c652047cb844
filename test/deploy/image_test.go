package deploy

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"

	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestTheDockerfilePassesLint(t *testing.T) {
	d, err := parseDockerfile()
	must(t, err)
	for _, warning := range d.warnings {
		t.Error(warning)
	}
	if users := only[*instructions.UserCommand](d.final); len(users) != 1 || users[0].User != "65532:65532" {
		t.Errorf("the final stage has %v, want the chart's user by number", users)
	}
	if entries := only[*instructions.EntrypointCommand](d.final); len(entries) != 1 || entries[0].PrependShell {
		t.Errorf("the final stage has %v, want one in exec form, so that the program is PID 1", entries)
	}
	if runs := only[*instructions.RunCommand](d.final); len(runs) > 0 {
		t.Errorf("the final stage has %v, but no shell", runs)
	}
}

func TestTheBaseImagesAgreeWithTheModuleAndEachOther(t *testing.T) {
	d, err := parseDockerfile()
	must(t, err)
	goVersion := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(readFile(t, "go.mod"))[1]
	release, ok := strings.CutPrefix(d.base(d.build), "golang:"+goVersion+"-")
	if !ok {
		t.Fatalf("the build image %s is not Go %s", d.base(d.build), goVersion)
	}
	// A program linked against a newer glibc does not start on an older one.
	number, known := map[string]string{"bookworm": "debian12", "trixie": "debian13"}[release]
	if !known || !strings.Contains(d.base(d.final), number) {
		t.Errorf("%s and %s are not of one Debian release", d.base(d.build), d.base(d.final))
	}
}

func TestTheProgramNeedsNoLibraryButGlibc(t *testing.T) {
	program, err := elf.Open(entrypoint(t))
	must(t, err)
	defer func() { _ = program.Close() }()
	libraries, err := program.ImportedLibraries()
	must(t, err)
	t.Log(libraries)
	glibc := regexp.MustCompile(`^(libc|libm|libdl|libpthread|librt|libresolv|ld-linux[-\w]*)\.so\.\d+$`)
	for _, library := range libraries {
		if !glibc.MatchString(library) {
			t.Errorf("the final image lacks %s", library)
		}
	}
}

func TestWithoutCgoTheProgramIsStaticAndWorks(t *testing.T) {
	path, err := buildImage(t.TempDir(), map[string]string{"CGO_ENABLED": "0"})
	must(t, err)
	program, err := elf.Open(path)
	must(t, err)
	defer func() { _ = program.Close() }()
	if libraries, _ := program.ImportedLibraries(); len(libraries) > 0 || program.Section(".interp") != nil {
		t.Errorf("the program needs a loader and %v", libraries)
	}
	k := harness.NewKafka(t)
	replica := k.StartReplica(path, nil, "check").WaitReady()
	k.Produce("kongo.events", harness.Record("t1", "not an event"))
	k.ReadAtLeast("kongo.events-dlt", 1)
	k.WaitCaughtUp("kongo", "kongo.events")
	replica.Stop()
}

func TestTheProgramReportsTheVersionItWasBuiltAs(t *testing.T) {
	replica := harness.NewKafka(t).StartReplica(entrypoint(t), nil, "check").WaitReady()
	if replica.Metric("headwater_build_info", "version="+imageVersion) != 1 {
		t.Errorf("headwater_build_info lacks the version %s", imageVersion)
	}
	replica.Stop()
}

func TestABuildArgumentPicksTheCommand(t *testing.T) {
	root := t.TempDir()
	source := filepath.Join(root, "src", "cmd", "billing")
	must(t, os.MkdirAll(source, 0o700))
	writeFile(t, filepath.Join(source, "main.go"), `package main; import "os"; func main() { os.Stdout.WriteString("billing") }`)
	program, err := buildImage(root, map[string]string{"COMMAND": "billing"})
	must(t, err)
	if got := run(t, program); got != "billing" {
		t.Errorf("the entrypoint printed %q", got)
	}
}
