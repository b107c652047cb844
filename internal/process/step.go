package process

import (
	"bytes"
	"context"
	"fmt"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// commitStep commits a call that has succeeded together with its effects and its changes to the
// state. If that fails, it has undone those.
func (d *Worker) commitStep(ctx context.Context, steps *inbox.Steps, tx inbox.Transaction, c *call.Call, offsets []int64, effects []*record.Out) (failed *failure.Error) {
	defer func() {
		if failed != nil {
			c.Undo()
		}
	}()
	step := inbox.Step{Key: c.Record.Key, Effects: effects}
	for name, entry := range c.Changes() {
		value, err := entry.Encoded()
		if err != nil {
			return tx.Rollback(failure.New(failure.Permanent, fmt.Errorf("encoding state %s: %w", name, err)))
		}
		step.Changes = append(step.Changes, inbox.Change{Store: name, Field: []byte(entry.Field), Value: value})
	}
	number := steps.Next()
	own := step.Encode()
	tx.Add(steps.Rows, number, own)
	if failed = tx.Commit(offsets, nil); failed != nil && !bytes.Equal(settle(ctx, steps, number), own) {
		return failed
	}
	d.step = number
	return nil
}

// settle returns the row of a step whose commit has failed, since its key cannot go on in doubt. An empty row
// in its place shuts it out for good. A later owner may have used the number. If ctx ends first, the next owner finds out.
func settle(ctx context.Context, steps *inbox.Steps, number int64) []byte {
	for range clock.Every(ctx, outagePoll) {
		tx, err := steps.Rows.Begin(ctx, 0)
		if err != nil {
			continue
		}
		var stored []byte
		if tx.Commit([]int64{number}, nil) != nil {
			found, err := steps.Rows.Find(ctx, number, number)
			if stored = found[number]; err != nil || len(found) == 0 {
				continue
			}
		}
		if len(stored) == 0 {
			steps.Cancel(number)
		}
		return stored
	}
	return nil
}

// storeOwnWork makes a step of what the framework has changed, so that the key's later steps follow on from it.
func (d *Worker) storeOwnWork(ctx context.Context, c *call.Call, effects []*record.Out) *failure.Error {
	for range c.Changes() {
		rows := d.rowsOf(c.Record)
		tx, failed := rows.begin(ctx, alone, 0)
		if failed != nil {
			c.Undo()
			return failed
		}
		return d.commitStep(ctx, rows.steps, tx, c, nil, effects)
	}
	return nil
}

// DecodeStep reads a step of a partition with those inputs.
func (d *Dispatcher) DecodeStep(data []byte, inputs []record.TopicPartition) (inbox.Step, error) {
	return inbox.DecodeStep(data, func(name string) (topic *record.Topic) {
		for i := 0; i < len(inputs) && topic == nil; i++ {
			topic = d.written(inputs[i].Topic, name)
		}
		return topic
	})
}
