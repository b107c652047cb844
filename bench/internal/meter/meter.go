package meter

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Report is a line of a contender's output: a mark, or with ID a journal entry.
type Report struct {
	ID    string `json:"id,omitempty"`
	Count int64  `json:"count,omitempty"`
	// At is Unix time in nanoseconds.
	At int64 `json:"at"`
	// CPU is the user and system time of the whole process so far.
	CPU time.Duration `json:"cpu,omitempty"`
	// JIT is the part of CPU that a JVM spent compiling.
	JIT    time.Duration `json:"jit,omitempty"`
	Digest int64         `json:"digest,omitempty"`
	// Delays are those of the records that say when they were sent.
	Delays []time.Duration `json:"delays,omitempty"`
}

// Meter counts what a contender handles. Its errors end the process.
type Meter struct {
	Plan
	count  atomic.Int64
	digest Digest

	mu     sync.Mutex
	delays []time.Duration
}

// Start reads the plan from the environment.
func Start() *Meter {
	plan, err := readPlan()
	Must(err)
	m := &Meter{Plan: plan}
	m.profile(0)
	return m
}

// Must ends a contender that has met an error.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Fold adds to the digest. Calls for one slot must not overlap.
func (m *Meter) Fold(slot int, value int64) { m.digest.Fold(slot, value) }

// Arrived notes the delay of a record sent at that Unix time, unless it is 0.
func (m *Meter) Arrived(sent int64) {
	if sent == 0 {
		return
	}
	delay := time.Since(time.Unix(0, sent))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.delays = append(m.delays, delay)
}

// Handled counts a record.
func (m *Meter) Handled(id string) {
	if m.Journal {
		write(Report{ID: id, At: time.Now().UnixNano()})
	}
	if n := m.count.Add(1); slices.Contains(m.Marks, n) {
		m.mark(n)
	}
}

func (m *Meter) mark(n int64) {
	var usage syscall.Rusage
	Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	report := Report{Count: n, At: time.Now().UnixNano(), CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
	m.mu.Lock()
	defer m.mu.Unlock()
	if n == m.Marks[len(m.Marks)-1] {
		report.Digest, report.Delays = m.digest.Sum(), m.delays
	}
	m.profile(n)
	write(report)
}

func (m *Meter) profile(n int64) {
	switch {
	case m.Profile == "":
	case n == m.ProfileFrom:
		file, err := os.Create(m.Profile)
		Must(err)
		Must(pprof.StartCPUProfile(file))
		runtime.SetMutexProfileFraction(1)
		runtime.SetBlockProfileRate(int(100 * time.Microsecond))
	case n == m.ProfileTo:
		pprof.StopCPUProfile()
		for _, name := range []string{"mutex", "block", "heap"} {
			file, err := os.Create(strings.TrimSuffix(m.Profile, "prof") + name)
			Must(err)
			Must(errors.Join(pprof.Lookup(name).WriteTo(file, 0), file.Close()))
		}
	}
}

func write(r Report) { Must(json.NewEncoder(os.Stdout).Encode(r)) }
