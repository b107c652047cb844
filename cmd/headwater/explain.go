package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/shadow"
)

type explainCommand struct {
	keyArguments
	Service []string `arg:"" passthrough:"all" help:"After --, the command that starts the service."`
	decodeFlags
}

func (explainCommand) Help() string {
	return `The service runs as a shadow, with your environment, so it needs HEADWATER_SHADOW_CALLS=harmless. It reads all of the listener's topics.

Examples:
  headwater explain accounts customer-17 -- go run .
  headwater explain kongo truck-7 --json -- ./kongo check`
}

// explained is a step whose records are as tail prints them.
type explained struct {
	shadow.Step
	Input *wire.Record  `json:"input,omitempty"`
	Emits []wire.Record `json:"emits,omitempty"`
}

func (c explainCommand) Run(ctx context.Context, screen *display.Screen) error {
	key, err := c.key()
	if c.Service[0] == "--" {
		c.Service = c.Service[1:]
	}
	if err != nil || len(c.Service) == 0 {
		return cmp.Or(err, errors.New("after --, give the command that starts the service"))
	}
	viewer, err := c.viewer(screen)
	if err != nil {
		return err
	}
	service := exec.CommandContext(ctx, c.Service[0], c.Service[1:]...)
	service.Env = append(append([]string{"LOG_LEVEL=warn"}, os.Environ()...),
		shadow.ExplainGroupVariable+"="+c.Group.local, shadow.ExplainKeyVariable+"="+base64.StdEncoding.EncodeToString([]byte(key)),
		// A release that cannot explain must not run as production instead. It knows this variable, and refuses the value.
		"HEADWATER_DESCRIBE="+shadow.Explaining)
	service.Stderr, service.WaitDelay = os.Stderr, time.Second
	output, err := service.StdoutPipe()
	if err == nil {
		err = service.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the service: %w", err)
	}
	lines := bufio.NewReader(output)
	for line, err := lines.ReadBytes('\n'); err == nil; line, err = lines.ReadBytes('\n') {
		if step := (shadow.Step{}); json.Unmarshal(line, &step) == nil && step.Kind != "" {
			showStep(screen, viewer, step)
		} else {
			screen.Notef("%s", strings.TrimSpace(string(line)))
		}
	}
	if err := service.Wait(); err != nil {
		return fmt.Errorf("the service has failed: %w", err)
	}
	return nil
}

func showStep(screen *display.Screen, v *viewer, step shadow.Step) {
	view := func(m shadow.Message) wire.Record {
		r := &record.Record{Offset: *cmp.Or(m.Offset, new(record.NoOffset)), Timestamp: step.Time, Key: m.Key, Value: m.Value, Headers: m.Headers}
		r.Topic, r.Partition = m.Topic, *cmp.Or(m.Partition, new(record.AnyPartition))
		return v.view(strings.TrimPrefix(m.Topic, strings.TrimSpace(os.Getenv("KAFKA_PREFIX"))), wire.ForClient(r))
	}
	text := func(r wire.Record, m shadow.Message) string {
		kind := (&record.Record{Headers: m.Headers}).Header("event-type")
		if cause := (&record.Record{Headers: m.Headers}).Header("kafka_dlt-exception-message"); cause != nil && m.Offset == nil {
			return "because: " + string(cause)
		}
		return strings.TrimSpace(string(kind) + " " + readable(r.ValueJSON, m.Value))
	}
	shown := explained{Step: step}
	if step.Input != nil {
		shown.Input = new(view(*step.Input))
	}
	for _, m := range step.Emits {
		shown.Emits = append(shown.Emits, view(m))
	}
	display.Result(screen, shown, func() {
		switch at := step.Time.Format("2006-01-02T15:04:05.000Z"); {
		case step.Note != "":
			screen.Linef("Note: %s", step.Note)
		case shown.Input != nil:
			screen.Linef("%s %s/%d:%d %s", at, shown.Input.Topic, shown.Input.Partition, shown.Input.Offset, text(*shown.Input, *step.Input))
		default:
			screen.Linef("%s a window or timer is due", at)
		}
		for _, failure := range step.Failures {
			screen.Linef("  fails  %s", failure)
		}
		for _, change := range step.Changes {
			screen.Linef("  state  %s: %s -> %s", strings.TrimSpace(change.State+" "+change.Field), cmp.Or(string(change.Before), "none"), cmp.Or(string(change.After), "none"))
		}
		for i, r := range shown.Emits {
			screen.Linef("  emits  %s %s %s", r.Topic, readable(r.KeyJSON, step.Emits[i].Key), text(r, step.Emits[i]))
		}
	})
}
