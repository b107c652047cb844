// Package result holds the figures of every run, and their file.
package result

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
)

// Metric names a figure, with its unit.
type Metric string

// The metrics.
const (
	PerSecond      Metric = "records/s"
	PerCPUSecond   Metric = "records/CPU-s"
	Compiling      Metric = "JIT % of CPU"
	PeakRSS        Metric = "peak RSS MiB"
	FirstRecord    Metric = "first record s"
	GoodsPerSecond Metric = "goods checked/s"
	IdleReading    Metric = "CPU µs/reading with no rule"
	SteadyCost     Metric = "CPU µs/record"
	P50            Metric = "p50 ms"
	P99            Metric = "p99 ms"
	JoinMoved      Metric = "join, moved s"
	JoinStayed     Metric = "join, stayed s"
	LeaveMoved     Metric = "leave, moved s"
	LeaveStayed    Metric = "leave, stayed s"
	KillMoved      Metric = "kill, moved s"
	KillStayed     Metric = "kill, stayed s"
	Seconds        Metric = "wall s"
	CPUSeconds     Metric = "CPU s"
	CoreShare      Metric = "% of a core"
	Threads        Metric = "threads"
	Connections    Metric = "connections"
	Files          Metric = "open files"
	WrongDecisions Metric = "wrong decisions"
	WrongTakings   Metric = "wrong takings"
	WrongVisits    Metric = "wrong visits"
)

// Figures are the outcome of one run.
type Figures map[Metric]float64

// Samples are one metric of all runs.
type Samples []float64

// Median is NaN without samples.
func (s Samples) Median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// Case is one contender under one set of conditions.
type Case struct {
	Name    string             `json:"name"`
	Samples map[Metric]Samples `json:"samples"`
}

// Add takes a run.
func (c *Case) Add(figures Figures) {
	if c.Samples == nil {
		c.Samples = map[Metric]Samples{}
	}
	for metric, value := range figures {
		c.Samples[metric] = append(c.Samples[metric], value)
	}
}

// Setting says where and with what a workload was measured.
type Setting struct {
	Date     string            `json:"date"`
	Revision string            `json:"revision"`
	Hardware string            `json:"hardware"`
	Versions map[string]string `json:"versions"`
}

// Workload is the cases that were interleaved.
type Workload struct {
	Name string `json:"name"`
	Setting
	Runs  int            `json:"runs"`
	Sizes map[string]int `json:"sizes"`
	Cases []Case         `json:"cases"`
}

// Samples returns nil for what was not measured.
func (w Workload) Samples(name string, metric Metric) Samples {
	for _, c := range w.Cases {
		if c.Name == name {
			return c.Samples[metric]
		}
	}
	return nil
}

// Set is the latest result of each workload.
type Set []Workload

// Get returns the zero value for a workload that was not measured.
func (s Set) Get(name string) Workload {
	if i := s.index(name); i >= 0 {
		return s[i]
	}
	return Workload{}
}

// Put replaces a whole workload: only interleaved runs can be compared.
func (s *Set) Put(w Workload) {
	if i := s.index(w.Name); i >= 0 {
		(*s)[i] = w
	} else {
		*s = append(*s, w)
	}
}

func (s Set) index(name string) int {
	return slices.IndexFunc(s, func(w Workload) bool { return w.Name == name })
}

// Load reads a file, which need not exist.
func Load(path string) (Set, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var s Set
	err = json.Unmarshal(text, &s)
	return s, err
}

// Save writes the file.
func (s Set) Save(path string) error {
	text, err := json.MarshalIndent(s, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// OnFranz follows the name of one of Headwater's cases, for the same on franz-go.
const OnFranz = " on franz-go"
