// Package probe is a service for tests. Each record tells its handler what to
// do, and every call is written to a journal that all replicas share.
//
// It uses only the public API.
package probe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

// The probe's group and topics.
const (
	Group = "probe"
	In    = "in"
	Out   = "out"
)

// Mode is the guarantee that the probe runs with.
type Mode string

// The modes.
const (
	AtLeastOnce Mode = "at-least-once"
	ExactlyOnce Mode = "exactly-once"
	Stateful    Mode = "stateful"
	Shared      Mode = "shared"
	// Timed adds windows and timers to Stateful, and OnDisk keeps all that on disk.
	Timed  Mode = "timed"
	OnDisk Mode = "on-disk"
)

// Command is the payload of an input record. A gate is a file in the probe's
// directory, and is open once it exists.
type Command struct {
	Seq int `json:"seq"`
	// Work is how long the handler takes.
	Work time.Duration `json:"work,omitempty"`
	// FailUntil fails every attempt until that gate is open.
	FailUntil string `json:"fail_until,omitempty"`
	// WaitFor blocks until that gate is open or the context ends.
	WaitFor string `json:"wait_for,omitempty"`
	// Deaf makes WaitFor ignore the context.
	Deaf bool `json:"deaf,omitempty"`
	// Reject fails the record for good.
	Reject bool `json:"reject,omitempty"`
	// Quiet leaves out the emit and the journal.
	Quiet bool `json:"quiet,omitempty"`
	// EmitBytes pads the result.
	EmitBytes int    `json:"emit_bytes,omitempty"`
	Padding   string `json:"padding,omitempty"`
}

// Result is the payload of an output record.
type Result struct {
	Seq int `json:"seq"`
	// Count is how many records the key has had; 0 without state.
	Count   int    `json:"count"`
	Padding string `json:"padding,omitempty"`
}

// Settings come from PROBE_*.
type Settings struct {
	Dir string `required:"true"`
}

// Module returns the probe's listener.
func Module(mode Mode, options ...listener.Option) fx.Option {
	options = append([]listener.Option{
		listener.Group(Group),
		listener.Topics(In),
		listener.Emits[Result](Out),
		listener.OnEvery((*service).handle),
		listener.Retry(listener.Backoff{Attempts: listener.Forever, First: 20 * time.Millisecond, Max: 100 * time.Millisecond}),
	}, options...)
	switch mode {
	case ExactlyOnce:
		options = append(options, listener.ExactlyOnce())
	case Shared:
		options = append(options, listener.ShareGroup(Group))
	case Stateful:
		options = append(options, state.Keep[int]("count"))
	case Timed:
		options = append(append(options, timedOptions...), state.Keep[int]("count"))
	case OnDisk:
		options = append(append(options, timedOptions...), state.Keep[int]("count"), disk.State())
	}
	return fx.Options(app.Settings[Settings]("PROBE"), listener.For(newService, options...))
}

type service struct {
	dir     string
	results listener.Output[Result]
	// count is the zero value without state.
	count   state.Value[int]
	timed   timed
	journal *os.File
}

type dependencies struct {
	fx.In

	Settings Settings
	Results  listener.Output[Result]
	Count    state.Value[int] `optional:"true"`
	Timed    timed
}

func newService(d dependencies, lifecycle fx.Lifecycle) (*service, error) {
	journal, err := os.OpenFile(filepath.Join(d.Settings.Dir, journalFile), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	lifecycle.Append(fx.StopHook(journal.Close))
	return &service{d.Settings.Dir, d.Results, d.Count, d.Timed, journal}, err
}

type input struct {
	Command Command `kafka:"payload"`
	Key     string  `kafka:"key"`
}

func (s *service) handle(ctx context.Context, in input) error {
	c := in.Command
	if c.Quiet {
		time.Sleep(c.Work)
		return nil
	}
	if err := s.note(Began, in); err != nil {
		return err
	}
	// The effects come first, so that a failure has something to take back.
	result := Result{Seq: c.Seq, Padding: strings.Repeat("x", c.EmitBytes)}
	if s.count != (state.Value[int]{}) {
		count, _ := s.count.Get(ctx)
		result.Count = count + 1
		if err := s.count.Set(ctx, result.Count); err != nil {
			return err
		}
	}
	if err := errors.Join(s.timed.add(ctx, c), s.results.Emit(ctx, in.Key, result)); err != nil {
		return err
	}
	time.Sleep(c.Work)
	for !s.open(c.WaitFor) {
		if err := ctx.Err(); err != nil && !c.Deaf {
			return errors.Join(err, s.note(Cancelled, in))
		}
		time.Sleep(10 * time.Millisecond)
	}
	switch {
	case c.Reject:
		return listener.Permanent(errors.New("rejected"))
	case !s.open(c.FailUntil):
		return fmt.Errorf("gate %s is shut", c.FailUntil)
	}
	return s.note(Ended, in)
}

func (s *service) open(gate string) bool {
	if gate == "" {
		return true
	}
	_, err := os.Stat(filepath.Join(s.dir, gate))
	return err == nil
}
