package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/replica"
	"github.com/headwater/headwater/cmd/headwater/internal/stuck"
	"github.com/headwater/headwater/internal/clock"
)

// consoleFlags are those of a command that asks the running service.
type consoleFlags struct {
	Console string `group:"Connection" placeholder:"URL" help:"The HTTP address of any replica, instead of CONSOLE_URL. It needs CONSOLE_TOKEN."`
}

type stuckCommand struct {
	List    stuckListCommand    `cmd:"" default:"withargs" help:"List the records that hold up their keys, with their errors."`
	Release stuckReleaseCommand `cmd:"" help:"Dead-letter one of them, so that its key goes on."`
}

func (stuckCommand) Help() string {
	return `Examples:
  headwater stuck billing --console localhost:8080
  headwater stuck release billing orders/3:1200 --console localhost:8080`
}

type stuckListCommand struct {
	Group    name          `arg:"" help:"The group."`
	Interval time.Duration `default:"2s" help:"How long a record must stay unfinished."`
	consoleFlags
	connectionFlags
}

func (stuckListCommand) Help() string {
	return `The keys come from the group's commits. Only the replicas know the errors, so those need a console.

Examples:
  headwater stuck list billing --console localhost:8080 --json`
}

func (c stuckListCommand) Run(ctx context.Context, screen *display.Screen) error {
	console, noConsole := replica.New(c.Console, c.Timeout)
	if noConsole != nil && (c.Console != "" || !errors.Is(noConsole, replica.ErrNoConsole)) {
		return noConsole
	}
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	found, err := stuck.Find(ctx, cluster, c.Group.local, c.Interval)
	var unasked []string
	if err != nil {
		return err
	} else if console != nil {
		found, unasked, err = stuck.Explain(ctx, cluster, console, c.Group.local, found)
	}
	showRows(screen, found, []string{"RECORD", "KEY", "AGE", "FAILURES", "ERROR"}, func(r stuck.Record) []string {
		age, failures := "-", "-"
		if !r.Time.IsZero() {
			age = max(0, time.Since(r.Time)).Round(time.Second).String()
		}
		if r.Failures > 0 {
			failures = strconv.Itoa(r.Failures)
		}
		return []string{r.ID, fmt.Sprintf("%.100s", r.Key), age, failures, trouble(r)}
	})
	for _, why := range unasked {
		screen.Notef("Some errors are missing: %s.", why)
	}
	if len(found) == 0 && err == nil {
		screen.Notef("No key is stuck.")
	} else if console == nil {
		screen.Notef("To see the errors, %v.", noConsole)
	}
	return err
}

func trouble(r stuck.Record) string {
	if r.Running > 0 {
		return fmt.Sprintf("its handler has been running for over %.0f s", r.Running)
	}
	return cmp.Or(r.Error, r.Cause, "-")
}

type stuckReleaseCommand struct {
	Group  name     `arg:"" help:"The group."`
	Record recordID `arg:"" help:"The record as the list names it: TOPIC/PARTITION:OFFSET."`
	consentFlags
	consoleFlags
	connectionFlags
}

func (stuckReleaseCommand) Help() string {
	return `The record becomes a dead letter with its latest error, and can be replayed.

Examples:
  headwater stuck release billing orders/3:1200 --console localhost:8080 --yes`
}

type recordID struct {
	topic     string
	partition int32
	offset    int64
}

var recordIDForm = regexp.MustCompile(`^([\w.-]+)/(\d{1,9}):(-1|\d{1,18})$`)

func (id *recordID) UnmarshalText(text []byte) error {
	parts := recordIDForm.FindStringSubmatch(string(text))
	if parts == nil {
		return errors.New("want TOPIC/PARTITION:OFFSET, as `headwater stuck list` prints it")
	}
	// The pattern bounds both numbers.
	partition, _ := strconv.ParseInt(parts[2], 10, 32)
	id.offset, _ = strconv.ParseInt(parts[3], 10, 64)
	id.topic, id.partition = parts[1], int32(partition)
	return nil
}

type released struct {
	ID string `json:"id"`
	// Stuck is unset if the record was finished already.
	Stuck   bool `json:"stuck"`
	Applied bool `json:"applied"`
}

func (c stuckReleaseCommand) Run(ctx context.Context, screen *display.Screen) error {
	console, err := replica.New(c.Console, c.Timeout)
	if err != nil {
		return err
	}
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	result := released{ID: stuck.ID(c.Record.topic, c.Record.partition, c.Record.offset)}
	known, _, err := stuck.Explain(ctx, cluster, console, c.Group.local, nil)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("Record %s becomes a dead letter if it is waiting after a failure.", result.ID)
	i := slices.IndexFunc(known, func(r stuck.Record) bool { return r.ID == result.ID })
	if i >= 0 {
		what = fmt.Sprintf("Record %s of key %.100q becomes a dead letter, and the key goes on. It is stuck on: %s", result.ID, known[i].Key, trouble(known[i]))
	}
	if result.Stuck, err = c.unfinished(ctx, cluster, i >= 0); err == nil && result.Stuck {
		if result.Applied, err = c.agreed(ctx, screen, what); result.Applied {
			err = c.release(ctx, cluster, console)
		}
	}
	if err != nil {
		return err
	}
	display.Result(screen, result, func() {
		switch {
		case result.Applied:
			screen.Linef("Released %s.", result.ID)
		case result.Stuck:
			screen.Linef("Dry run: nothing was changed.")
		default:
			screen.Linef("%s is finished already.", result.ID)
		}
	})
	return nil
}

// unfinished goes by the commit, which knows nothing of windows and timers.
func (c stuckReleaseCommand) unfinished(ctx context.Context, cluster *remote.Cluster, listed bool) (bool, error) {
	if c.Record.offset < 0 {
		return listed, nil
	}
	return stuck.Unfinished(ctx, cluster, c.Group.local, c.Record.topic, c.Record.partition, c.Record.offset)
}

// release tries between two attempts at the record, and returns once Kafka has the dead letter.
func (c stuckReleaseCommand) release(ctx context.Context, cluster *remote.Cluster, console *replica.Console) error {
	return cluster.Within(ctx, func(ctx context.Context) error {
		for taken, refused := false, error(nil); ; clock.Sleep(ctx, 100*time.Millisecond) {
			if !taken {
				_, err := replica.Post[struct{}](ctx, console, struct{}{}, "listeners", c.Group.local, "stuck",
					cluster.Full(c.Record.topic), fmt.Sprint(c.Record.partition), fmt.Sprint(c.Record.offset), "dead-letter")
				if r, is := errors.AsType[replica.Refusal](err); is && r.Status == http.StatusConflict {
					refused = err
				} else if taken = err == nil; !taken {
					return cmp.Or(refused, err)
				}
			}
			if open, err := c.unfinished(ctx, cluster, !taken); err != nil {
				return cmp.Or(refused, err)
			} else if !open {
				return nil
			}
		}
	})
}
