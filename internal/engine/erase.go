package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/peer"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// erasePatience covers a hand-over after a crash.
const erasePatience = 20 * time.Second

// Erasure says whose state to delete. The command line sends it as JSON, so fields are only ever added.
type Erasure struct {
	Key []byte `json:"key"`
	// Partitions has those that the key is known to be in, besides the ones that the usual partitioners choose.
	Partitions []int32 `json:"partitions"`
	// Entries has some that the changelog is known to have. No owner holds those of state that is no longer declared.
	Entries []store.Found `json:"entries"`
}

// Erase deletes a key's state on whichever replica owns it, and returns once that is committed. It is safe to repeat.
func (e *Engine) Erase(ctx context.Context, asked Erasure) (err error) {
	if e = e.current(); followsPattern(e.listener) || len(e.listener.Stores) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, erasePatience)
	defer cancel()
	if err := e.cluster.Prepared(ctx); err != nil {
		return err
	}
	count, left := e.dispatcher.Changelog.Facts().Partitions, slices.Clone(asked.Partitions)
	for _, p := range kafka.Partitioners {
		left = append(left, p.Of(asked.Key, count))
	}
	slices.Sort(left)
	if left = slices.Compact(left); left[0] < 0 || left[len(left)-1] >= count {
		return fmt.Errorf("the state has only partitions 0 to %d", count-1)
	}
	for delay := time.Duration(0); len(left) > 0 && !errors.Is(err, peer.ErrOff) && clock.Sleep(ctx, delay); delay = 100 * time.Millisecond {
		left = slices.DeleteFunc(left, func(n int32) bool {
			failed := e.erasePartition(ctx, n, asked)
			if failed != nil && (ctx.Err() == nil || err == nil) {
				err = failed
			}
			return failed == nil
		})
	}
	if len(left) > 0 {
		return fmt.Errorf("the key may not be erased in partition %d: %w", left[0], errors.Join(err, ctx.Err()))
	}
	return nil
}

func (e *Engine) erasePartition(ctx context.Context, partition int32, asked Erasure) error {
	if !slices.Contains(asked.Partitions, partition) {
		asked.Entries = nil
	}
	id := e.sharedOut(partition)
	if e.set.input(id) != nil {
		return e.eraseOwn(ctx, partition, asked)
	}
	owners, err := e.owners.get(ctx, true)
	if err != nil {
		return err
	} else if owners[id] == "" || owners[id] == e.clientID() {
		return fmt.Errorf("partition %s is moving", id)
	}
	// Bytes and numbers always encode.
	data, _ := json.Marshal(asked)
	_, err = peer.AskAsOperator[struct{}](ctx, e.settings.Peers, owners[id], e.eraseRoute(), url.Values{"partition": {strconv.Itoa(int(partition))}, "erasure": {string(data)}})
	return err
}

func (e *Engine) eraseRoute() string { return "erase/" + e.listener.Group }

func (e *Engine) answerErase(ctx context.Context, form url.Values) (none struct{}, _ error) {
	var asked Erasure
	partition, err := strconv.ParseInt(form.Get("partition"), 10, 32)
	if e = e.current(); !e.settings.Peers.FromOperator(ctx) {
		return none, errors.New("it has no CONSOLE_TOKEN or another one, and so changes nothing")
	} else if err = errors.Join(err, json.Unmarshal([]byte(form.Get("erasure")), &asked)); err != nil || followsPattern(e.listener) {
		return none, errors.Join(err, store.ErrUnavailable)
	}
	return none, e.eraseOwn(ctx, int32(partition), asked)
}

// eraseOwn takes a query's place between two turns of the key, so it does not wait behind a record that is stuck.
func (e *Engine) eraseOwn(ctx context.Context, partition int32, asked Erasure) error {
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	_, err := e.queryOwn(ctx, query{partition: partition, key: string(asked.Key), change: func(o *assignedPartition) error { return o.erase(asked) }})
	if err == nil {
		// The key is what must not stay behind, so it is not logged.
		e.log.Info("erased a key at an operator's word", zap.Int32("partition", partition))
	}
	return err
}

// erase needs the lock, and no turn of the key may be running.
func (o *assignedPartition) erase(asked Erasure) (err error) {
	cell, names := o.own.store.Open(asked.Key), timeline.Stores(o.set.listener)
	for _, name := range names {
		for page := make([]store.Entry, 1, 128); len(page) > 0 && err == nil; {
			page, err = cell.Page(name, "", page[:0])
			for _, e := range page {
				err = errors.Join(err, cell.Put(name, e.Field, store.Value{}, 0))
			}
		}
	}
	for _, e := range asked.Entries {
		if !slices.Contains(names, e.Store) && !strings.Contains(e.Store, "/") && !strings.HasPrefix(e.Store, changelog.Internal) {
			err = errors.Join(err, cell.Put(e.Store, string(e.Field), store.Value{}, 0))
		}
	}
	if err != nil {
		cell.Undo(0)
		cell.Release()
		return err
	}
	o.Redo(asked.Key, &process.Result{Cell: cell, Wake: new(time.Time)})
	return nil
}

// keepCompacting writes to each changelog partition now and then. A broker compacts only the segments that it has
// closed, and closes one only at a write, so a quiet partition would keep what has been erased for ever.
func (e *Engine) keepCompacting(ctx context.Context) {
	const longest, shortest = 10 * time.Minute, 100 * time.Millisecond
	for {
		interval := longest
		config, _ := e.cluster.Admin.TopicConfig(ctx, e.dispatcher.Changelog.Name) // Without it, the longest will do.
		if lag, err := strconv.ParseInt(config["max.compaction.lag.ms"], 10, 64); err == nil && lag/10 < longest.Milliseconds() {
			interval = max(shortest, time.Duration(lag/10)*time.Millisecond)
		}
		if !clock.Sleep(ctx, interval) {
			return
		}
		each(e.set.assigned(), func(o *assignedPartition) {
			if o.own != nil && o.own.store != nil && o.inputs[0].history.Origin.ChangelogEnd > 0 {
				o.own.noteAhead = true
				o.Renew()
			}
		})
	}
}
