package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/internal/devkit/child"
)

// Process is a running contender.
type Process struct {
	Started time.Time
	child   *child.Process
	output  output
	log     string
}

// Start runs the program in a new directory under scratch. It inherits no
// environment, so no stray variable changes a default.
func (p Program) Start(scratch string, plan meter.Plan, env []string) (*Process, error) {
	dir, err := os.MkdirTemp(scratch, plan.Group+"-")
	if err != nil {
		return nil, err
	}
	process := &Process{log: filepath.Join(dir, "stderr")}
	log, err := os.Create(process.log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(plan.Environ(), env...), &process.output, log
	process.Started = time.Now()
	process.child, err = child.Start(cmd)
	return process, err
}

// Until is [Until], but fails if the process ends, and quotes its log.
func (p *Process) Until(ctx context.Context, what string, holds func() bool) error {
	return p.withLog(Until(ctx, what, func() (bool, error) {
		if p.child.Exited() {
			return false, os.ErrProcessDone
		}
		return holds(), nil
	}))
}

// Await returns the reports of those counts, once they have been made.
func (p *Process) Await(ctx context.Context, counts ...int64) ([]meter.Report, error) {
	reports := make([]meter.Report, len(counts))
	for i, count := range counts {
		err := p.Until(ctx, fmt.Sprint("record ", count), func() (ok bool) {
			reports[i], ok = p.Mark(count)
			return ok
		})
		if err != nil {
			return nil, err
		}
	}
	return reports, nil
}

// Mark returns the first report of that count.
func (p *Process) Mark(count int64) (meter.Report, bool) { return p.output.mark(count) }

// Journal returns the entries so far.
func (p *Process) Journal() []meter.Report { return p.output.entries() }

// PeakRSS returns the most memory that the running process has held, in bytes.
func (p *Process) PeakRSS() (uint64, error) {
	proc, err := procfs.NewProc(p.child.Pid())
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return status.VmHWM, err
}

// Usage is what a process has used so far, or holds now.
type Usage struct {
	CPU time.Duration
	// Files counts sockets too.
	Threads, Files, Sockets int
}

// Usage is that of the running process.
func (p *Process) Usage() (Usage, error) {
	proc, err := procfs.NewProc(p.child.Pid())
	if err != nil {
		return Usage{}, err
	}
	stat, statErr := proc.Stat()
	files, err := proc.FileDescriptorTargets()
	used := Usage{CPU: time.Duration(stat.CPUTime() * float64(time.Second)), Threads: stat.NumThreads, Files: len(files)}
	for _, file := range files {
		if strings.HasPrefix(file, "socket:") {
			used.Sockets++
		}
	}
	return used, errors.Join(statErr, err)
}

// Stop ends the process gracefully.
func (p *Process) Stop(ctx context.Context) error {
	if err := p.child.Signal(syscall.SIGTERM); err != nil {
		return p.withLog(err)
	}
	const jvmAfterSIGTERM = 128 + int(syscall.SIGTERM)
	code, err := p.child.Wait(ctx)
	if err == nil && code != 0 && code != jvmAfterSIGTERM {
		err = fmt.Errorf("exit code %d after SIGTERM", code)
	}
	return p.withLog(err)
}

// Kill ends the process at once, if it still runs.
func (p *Process) Kill() { p.child.Kill() }

func (p *Process) withLog(err error) error {
	if err == nil {
		return nil
	}
	text, _ := os.ReadFile(p.log)
	return fmt.Errorf("%w\n%s", err, text[max(0, len(text)-4000):])
}
