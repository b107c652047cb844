package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/bench/internal/result"
)

func kongoAgainstStreams(ours ...float64) result.Workload {
	return result.Workload{Name: "kongo", Runs: len(ours), Cases: []result.Case{
		{Name: "headwater", Samples: map[result.Metric]result.Samples{result.PerCPUSecond: ours}},
		{Name: "streams", Samples: map[result.Metric]result.Samples{result.PerCPUSecond: {100, 100, 100}}},
	}}
}

func TestVerdictFollowsTheMedianOfTheLatestMeasurement(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, pageFile)
	blank := "Intro\n<!-- begin targets -->\n<!-- end targets -->\nAnalysis\n<!-- begin figures -->\n<!-- end figures -->\n"
	if err := os.WriteFile(path, []byte(blank), 0o600); err != nil {
		t.Fatal(err)
	}
	var stored result.Set
	for _, c := range []struct {
		ours result.Samples
		want string
	}{
		{result.Samples{900, 90, 80}, "| 0.900x: 90.0 against 100 | **MISSED** |"},
		{result.Samples{200, 10, 210}, "| 2.00x: 200 against 100 | met |"},
	} {
		stored.Put(kongoAgainstStreams(c.ours...))
		if err := Publish(dir, stored); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(path)
		page := string(text)
		if !strings.Contains(page, c.want) || strings.Count(page, "against") != 1 || !strings.Contains(page, "\nAnalysis\n") {
			t.Errorf("want only the row %s, and the prose kept, in:\n%s", c.want, page)
		}
	}
}
