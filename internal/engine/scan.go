package engine

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/ops/peer"
	"github.com/headwater/headwater/internal/state/selection"
	"github.com/headwater/headwater/internal/state/store"
	"github.com/headwater/headwater/internal/task/partition"
)

const (
	// scansAtOnce is how many partitions one scan asks at a time, which bounds its memory.
	scansAtOnce = 4
	// scanTimeout is for reading one of them.
	scanTimeout = time.Minute
)

// Scan returns the first committed keys of a state among all partitions, or an error if any has no answer.
func (e *Engine) Scan(ctx context.Context, r selection.Request) (selection.Answer, error) {
	e = e.current()
	all, err := e.newSelection(r)
	if err != nil {
		return selection.Answer{}, err
	}
	preparing, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	if err := e.cluster.Prepared(preparing); err != nil || e.dispatcher.Changelog == nil {
		return selection.Answer{}, fmt.Errorf("%w: the listener has not started", store.ErrUnavailable)
	}
	var merging sync.Mutex
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(scansAtOnce)
	for n := range e.dispatcher.Changelog.Facts().Partitions {
		asking.Go(func() error {
			answer, err := e.scanPatiently(ctx, n, r)
			if err != nil {
				return err
			}
			merging.Lock()
			defer merging.Unlock()
			return all.Merge(answer)
		})
	}
	if err := asking.Wait(); err != nil {
		return selection.Answer{}, err
	} else if answer := all.Answer(); !answer.TooMuch {
		return answer, nil
	}
	return selection.Answer{}, selection.ErrTooMuch
}

func (e *Engine) newSelection(r selection.Request) (*selection.Selection, error) {
	declared := e.listener.Store(r.Store)
	if declared == nil {
		return nil, fmt.Errorf("listener %s has no state %.100q", e.listener.Group, r.Store)
	} else if declared.Ranking == nil {
		return selection.New(r, nil)
	}
	return selection.New(r, declared.Ranking(e.listener))
}

// scanPatiently waits for a partition that is moving.
func (e *Engine) scanPatiently(ctx context.Context, n int32, r selection.Request) (answer selection.Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	retry := clock.Backoff{First: 5 * time.Millisecond, Max: 200 * time.Millisecond}
	for began, delay := time.Now(), time.Duration(0); clock.Sleep(ctx, delay); delay = retry.After(delay) {
		if answer, err = e.scanPartition(ctx, n, r, delay > 0); err == nil {
			return answer, nil
		} else if errors.Is(err, peer.ErrOff) || time.Since(began) > queryPatience {
			break
		}
	}
	return answer, fmt.Errorf("%w: the answer would lack partition %d: %w", store.ErrUnavailable, n, errors.Join(err, ctx.Err()))
}

func (e *Engine) scanPartition(ctx context.Context, n int32, r selection.Request, fresh bool) (selection.Answer, error) {
	if e.set.input(e.sharedOut(n)) != nil {
		return e.scanOwn(ctx, n, r)
	}
	finding, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	owner, err := e.ownerOf(finding, n, fresh)
	if err != nil {
		return selection.Answer{}, err
	}
	return peer.Ask[selection.Answer](ctx, e.settings.Peers, owner, e.scanRoute(), url.Values{
		"partition": {strconv.Itoa(int(n))}, "state": {r.Store}, "from": {r.From}, "to": {r.To}, "limit": {strconv.Itoa(r.Limit)}, "top": {strconv.FormatBool(r.Top)},
	})
}

func (e *Engine) scanRoute() string { return "scan/" + e.listener.Group }

func (e *Engine) answerScan(ctx context.Context, asked url.Values) (selection.Answer, error) {
	n, partitionErr := strconv.ParseInt(asked.Get("partition"), 10, 32)
	limit, limitErr := strconv.Atoi(asked.Get("limit"))
	if e = e.current(); errors.Join(partitionErr, limitErr) != nil || e.dispatcher.Changelog == nil {
		return selection.Answer{}, errors.Join(partitionErr, limitErr, store.ErrUnavailable)
	}
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	return e.scanOwn(ctx, int32(n), selection.Request{Store: asked.Get("state"), From: asked.Get("from"), To: asked.Get("to"), Limit: limit, Top: asked.Get("top") == "true"})
}

// scanOwn waits until all that is finished is committed, reads the store, which has nothing else, and then has the
// group confirm that the partition is still this replica's.
func (e *Engine) scanOwn(ctx context.Context, n int32, r selection.Request) (none selection.Answer, _ error) {
	found, err := e.newSelection(r)
	in := e.set.input(e.sharedOut(n))
	if err != nil || in == nil {
		return none, errors.Join(err, fmt.Errorf("partition %s is moving or loading", e.sharedOut(n)))
	}
	var cells *store.Cells
	var epoch, version uint64
	each([]*assignedPartition{in.of}, func(o *assignedPartition) {
		if epoch, version = o.Epoch(), o.Version(); o.Phase() == partition.Running {
			cells = o.own.store
		}
	})
	if cells == nil {
		return none, fmt.Errorf("partition %s is moving or loading", in.ID)
	} else if err := e.awaitCommitted(ctx, in.of, epoch, version); err != nil {
		return none, err
	}
	if err := cells.Scan(r.Store, func(k store.Key, v store.Value) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return found.Add(k, v)
	}); err != nil {
		return none, err
	}
	confirming, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	return found.Answer(), e.confirmOwned(confirming, in.of, epoch)
}
