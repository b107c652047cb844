package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/bench/internal/report"
	"github.com/headwater/headwater/bench/internal/workload"
)

func readPage(t *testing.T, dir string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(dir, "performance.md"))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestEveryWorkloadRunsAtATinySizeAndLeavesTheDocsAlone(t *testing.T) {
	profiles, before := t.TempDir(), readPage(t, docsDir)
	o, err := parse([]string{"-tiny", "-profile", profiles}, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	measured, err := run(t.Context(), o, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range workload.All {
		if len(measured.Get(w.Name).Cases) < len(w.Contenders) {
			t.Errorf("%s has too few cases: %v", w.Name, measured.Get(w.Name).Cases)
		}
	}
	if profile, err := os.Stat(filepath.Join(profiles, "dispatch-headwater.prof")); err != nil || profile.Size() == 0 {
		t.Errorf("there is no profile: %v", err)
	}
	if readPage(t, docsDir) != before {
		t.Error("the page has changed")
	}

	docs := t.TempDir()
	if err := os.WriteFile(filepath.Join(docs, "performance.md"), []byte(before), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := report.Publish(docs, measured); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{"| Dispatch,", "| 10 ms handler,", "| Kongo,", "| Kongo at", "| Produce to", "| Peak RSS", "| Pause on", "| Pause after", "| Restore of", "| One group", "| PostgreSQL,"} {
		if !strings.Contains(readPage(t, docs), row) {
			t.Errorf("a published page would lack the row %q", row)
		}
	}
}

func TestOnlyAFullRunOfTheDefaultsIsPublished(t *testing.T) {
	for args, want := range map[string]bool{
		"": true, "-workloads kongo": true,
		"-tiny": false, "-scale 0.5": false, "-dry": false, "-peers headwater": false, "-env WORKERS=1": false, "-profile p": false,
	} {
		if o, err := parse(strings.Fields(args), io.Discard); err != nil || o.publishes() != want {
			t.Errorf("%q: publishes is %v, error %v", args, o.publishes(), err)
		}
	}
}

func TestMistakenFlagsAreRefused(t *testing.T) {
	for _, args := range []string{"-workloads kongo,congo", "-peers flink", "-runs 0", "-scale -1", "-env WORKERS", "dispatch", "-render -tiny"} {
		if _, err := parse(strings.Fields(args), io.Discard); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}
