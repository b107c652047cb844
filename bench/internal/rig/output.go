package rig

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"

	"github.com/headwater/headwater/bench/internal/meter"
)

// output collects the reports among a contender's lines. The JVM may print others.
type output struct {
	// partial is owned by the goroutine that copies from the process.
	partial []byte

	mu             sync.Mutex
	marks, journal []meter.Report
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.partial = append(o.partial, data...)
	for {
		line, rest, complete := bytes.Cut(o.partial, []byte("\n"))
		if !complete {
			return len(data), nil
		}
		o.partial = rest
		var report meter.Report
		switch {
		case json.Unmarshal(line, &report) != nil:
		case report.ID != "":
			o.journal = append(o.journal, report)
		default:
			o.marks = append(o.marks, report)
		}
	}
}

func (o *output) mark(count int64) (meter.Report, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.IndexFunc(o.marks, func(r meter.Report) bool { return r.Count == count })
	if i < 0 {
		return meter.Report{}, false
	}
	return o.marks[i], true
}

func (o *output) entries() []meter.Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clip(o.journal)
}
