package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/headwater/headwater/handlers/triangle"
)

// Config says what the demo replays, and where its results go.
type Config struct {
	// Program is the triangle executable, which is run for the replicas and the monitors.
	Program string
	// Picture is the SVG file to write.
	Picture string
	// Hours of stream time are replayed, at Speed seconds a second.
	Hours, Speed int
	Seed         int64
	// Out gets the story and its summary.
	Out io.Writer
}

// dawn is where stream time starts. It is fixed, so that a seed always draws the same triangle.
var dawn = time.Date(2024, 5, 4, 0, 0, 0, 0, time.UTC)

const maxHours = 48

func (c Config) span() time.Duration { return time.Duration(c.Hours) * time.Hour }

func (c Config) validate() error {
	if c.Hours < 1 || c.Hours > maxHours {
		return fmt.Errorf("hours must be from 1 to %d, not %d", maxHours, c.Hours)
	} else if c.Speed < 1 {
		return fmt.Errorf("speed must be at least 1, not %d", c.Speed)
	}
	if dir, err := os.Stat(filepath.Dir(c.Picture)); err != nil || !dir.IsDir() {
		return fmt.Errorf("cannot draw in %s: %s is not a directory", c.Picture, filepath.Dir(c.Picture))
	} else if file, err := os.Stat(c.Picture); err == nil && file.IsDir() {
		return fmt.Errorf("cannot draw in %s: it is a directory; name a file", c.Picture)
	}
	return nil
}

// Run plays the demo and returns nil if the counts were exact. No process that it
// started is left when it returns.
func Run(ctx context.Context, config Config) error {
	if err := config.validate(); err != nil {
		return err
	}
	// This only ends a demo that is stuck.
	limit := config.span()/time.Duration(config.Speed) + 3*time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %s", limit))
	defer cancel()

	s, err := newStage(config.Program)
	if err != nil {
		return err
	}
	defer s.close()
	r := &result{Config: config}
	if err := play(ctx, s, r); err != nil && ctx.Err() != nil {
		return fmt.Errorf("demo stopped early: %w", context.Cause(ctx))
	} else if err != nil {
		return err
	}
	if err := r.check(); err != nil {
		return err
	}
	r.summarise()
	if err := draw(r); err != nil {
		return fmt.Errorf("draw the run: %w", err)
	}
	r.say("\nOpen %s in a browser.", config.Picture)
	return nil
}

func play(ctx context.Context, s *stage, r *result) error {
	span := r.span()
	r.say("Replaying %d h of three monitors at %d times their speed, on an embedded broker.\n", r.Hours, r.Speed)
	replica, err := s.start("run")
	if err != nil {
		return err
	}
	if err := s.waitOwned(ctx); err != nil {
		return err
	}

	// A vertex is smoothed by the first position after its span, hence the extra second.
	monitors, err := s.start("monitor", "--from="+dawn.Format(time.RFC3339), fmt.Sprint("--for=", span+time.Second),
		fmt.Sprint("--speed=", r.Speed), fmt.Sprint("--seed=", r.Seed))
	if err != nil {
		return err
	}
	r.tell(sample{}, "a replica and the monitors are running")
	if r.killed, err = s.watch(ctx, func(now sample) bool { return now.sent >= span*5/12 }); err != nil {
		return err
	}

	s.kill(replica)
	r.tell(r.killed, "SIGKILL to the replica; the monitors go on")
	if r.restarted, err = s.watch(ctx, func(now sample) bool { return now.sent >= span*7/12 }); err != nil {
		return err
	}

	if _, err = s.start("run"); err != nil {
		return err
	}
	r.tell(r.restarted, fmt.Sprintf("a new replica starts, %.0f minutes behind", r.restarted.lag.Minutes()))
	end, err := s.watch(ctx, func(now sample) bool { return now.sent > span && now.lag == 0 && monitors.Exited() })
	if err != nil {
		return err
	}
	if err := s.waitJoined(ctx); err != nil {
		return err
	}
	r.tell(end, "all positions are handled")

	r.samples = s.samples
	return errors.Join(
		readAll(ctx, s, triangle.SmoothedTopic, &r.smoothed),
		readAll(ctx, s, triangle.TrianglesTopic, &r.triangles),
		readAll(ctx, s, triangle.DelaysTopic, &r.delays),
		s.requireNoDeadLetters(ctx),
	)
}
