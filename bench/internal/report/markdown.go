package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/headwater/headwater/bench/internal/result"
)

// Markdown returns the targets that were measured, and then every figure.
func Markdown(s result.Set) string { return targets(s) + details(s) }

func targets(s result.Set) string {
	var cells [][]string
	for _, r := range rows(s) {
		if !math.IsNaN(r.figure) {
			cells = append(cells, []string{r.work, r.target, r.measured, r.verdict()})
		}
	}
	if len(cells) == 0 {
		return ""
	}
	return table([]string{"Work", "Target", "Measured", "Verdict"}, cells) + "\n" + setting(s) + "\n"
}

func setting(s result.Set) string {
	hardware, versions := map[string]bool{}, map[string]bool{}
	for _, w := range s {
		hardware[w.Hardware] = true
		for name, version := range w.Versions {
			versions[name+" "+version] = true
		}
	}
	return fmt.Sprintf("Hardware, shared with the broker: %s.\n\nVersions: %s.\n",
		strings.Join(slices.Sorted(maps.Keys(hardware)), "; "), strings.Join(slices.Sorted(maps.Keys(versions)), ", "))
}

func details(s result.Set) string {
	var text strings.Builder
	for _, w := range s {
		var sizes []string
		for _, name := range slices.Sorted(maps.Keys(w.Sizes)) {
			sizes = append(sizes, name+" "+size(w, name))
		}
		fmt.Fprintf(&text, "### %s\n\nSizes: %s.\nMedian (lowest–highest) of %s, on %s.\n\n%s\n",
			w.Name, strings.Join(sizes, "; "), english.Plural(w.Runs, "run", ""), w.Date, figures(w))
	}
	return text.String()
}

func figures(w result.Workload) string {
	var metrics []result.Metric
	for _, c := range w.Cases {
		metrics = slices.AppendSeq(metrics, maps.Keys(c.Samples))
	}
	slices.Sort(metrics)
	metrics = slices.Compact(metrics)
	heading := []string{"Case"}
	for _, metric := range metrics {
		heading = append(heading, string(metric))
	}
	var cells [][]string
	for _, c := range w.Cases {
		line := []string{c.Name}
		for _, metric := range metrics {
			line = append(line, c.Samples[metric].String())
		}
		cells = append(cells, line)
	}
	return table(heading, cells)
}

func size(w result.Workload, name string) string { return humanize.Comma(int64(w.Sizes[name])) }

func table(heading []string, cells [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(heading) + strings.Repeat("|---", len(heading)) + "|\n"
	for _, row := range cells {
		text += line(row)
	}
	return text
}
