package report

import (
	"bytes"
	_ "embed"
	"slices"
	"strings"
	"text/template"

	"github.com/headwater/headwater/bench/internal/result"
)

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

var charted = []struct {
	workload string
	metric   result.Metric
	title    string
}{
	{"dispatch", result.PerCPUSecond, "Dispatch: records per CPU-second ↑"},
	{"dispatch", result.PerSecond, "Dispatch: records per second ↑"},
	{"dispatch", result.PeakRSS, "Peak RSS, MiB ↓"},
	{"dispatch", result.FirstRecord, "Start to first record, s ↓"},
	{"wait", result.PerSecond, "10 ms handler: records per second ↑"},
	{"kongo", result.PerCPUSecond, "Kongo: events per CPU-second ↑"},
	{"join", result.PerCPUSecond, "Join: records per CPU-second ↑"},
	{"latency", result.P99, "Produce to handler: p99, ms ↓"},
	{"restore", result.Seconds, "Restore of state, s ↓"},
}

// labels has the cases that are drawn.
var labels = map[string]string{
	"headwater": "Headwater, confluent", "headwater" + result.OnFranz: "Headwater, franz-go",
	"spring": "Spring Kafka", "streams": "Kafka Streams",
	"watermill": "Watermill", "confluent, same decoder": "bare confluent", "franz, same decoder": "bare franz-go",
}

// The layout, in pixels.
const (
	margin      = 20
	labelWidth  = 140
	panelWidth  = labelWidth + longestBar + 80
	titleHeight = 44
	rowHeight   = 24
	longestBar  = 230
)

type panel struct {
	Title string
	X, Y  int
	Bars  []bar
}

type bar struct {
	Label, Value            string
	Ours                    bool
	Y                       int
	Median, Lowest, Highest float64
}

// chart draws panels of bars in two columns.
func chart(s result.Set) ([]byte, error) {
	var panels []panel
	for _, c := range charted {
		if bars := barsOf(s.Get(c.workload), c.metric); len(bars) > 0 {
			panels = append(panels, panel{Title: c.title, Bars: bars})
		}
	}
	y := margin
	for pair := range slices.Chunk(panels, 2) {
		rows := 0
		for i := range pair {
			pair[i].X, pair[i].Y = margin+i*panelWidth, y
			rows = max(rows, len(pair[i].Bars))
		}
		y += titleHeight + rows*rowHeight
	}
	var svg bytes.Buffer
	err := chartTemplate.Execute(&svg, struct {
		Width, Height, Foot, LabelWidth int
		Panels                          []panel
	}{margin + 2*panelWidth, y + margin, y, labelWidth, panels})
	return svg.Bytes(), err
}

func barsOf(w result.Workload, metric result.Metric) []bar {
	cases := slices.DeleteFunc(slices.Clone(w.Cases), func(c result.Case) bool { return labels[c.Name] == "" })
	var highest float64
	for _, c := range cases {
		highest = max(highest, slices.Max(c.Samples[metric]))
	}
	var bars []bar
	for i, c := range cases {
		s, scale := c.Samples[metric], longestBar/highest
		bars = append(bars, bar{
			Label: labels[c.Name], Value: result.Number(s.Median()), Ours: strings.HasPrefix(c.Name, "headwater"), Y: (i + 1) * rowHeight,
			Median: s.Median() * scale, Lowest: slices.Min(s) * scale, Highest: slices.Max(s) * scale,
		})
	}
	return bars
}
