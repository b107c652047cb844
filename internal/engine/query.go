package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/peer"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/store"
)

// queryPatience is how long a query waits for a partition that is moving, or a key that is busy.
const queryPatience = 2 * time.Second

// Lookup is [Engine.Query] for all of the listener's declared state.
func (e *Engine) Lookup(ctx context.Context, key string) ([]store.Found, error) {
	var names []string
	for _, s := range e.listener.Stores {
		names = append(names, s.Name)
	}
	return e.Query(ctx, key, names...)
}

// Query returns a key's committed entries in the named stores, from whichever replica owns them.
// The answer was current at some moment during the call.
func (e *Engine) Query(ctx context.Context, key string, stores ...string) (found []store.Found, err error) {
	e = e.current()
	if followsPattern(e.listener) {
		return nil, fmt.Errorf("%w: no topic matches the listener's pattern yet", store.ErrUnavailable)
	} else if len(e.listener.Stores) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	if err = e.cluster.Prepared(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	}
	// Only the producers know how they have spread the keys.
	var partitions []int32
	for _, p := range kafka.Partitioners {
		if n := p.Of([]byte(key), e.dispatcher.Changelog.Facts().Partitions); !slices.Contains(partitions, n) {
			partitions = append(partitions, n)
		}
	}
	var misspelt error
	for delay := time.Duration(0); ; delay = (clock.Backoff{First: 5 * time.Millisecond, Max: 200 * time.Millisecond}).After(delay) {
		if !clock.Sleep(ctx, delay) {
			return nil, fmt.Errorf("%w: %w", store.ErrUnavailable, errors.Join(err, ctx.Err()))
		}
		var failed []int32
		for _, n := range partitions {
			found, own := e.queryPartition(ctx, query{partition: n, key: key, stores: stores}, delay > 0)
			if errors.Is(own, peer.ErrOff) {
				return nil, fmt.Errorf("%w: another replica has it, and %w", store.ErrUnavailable, own)
			} else if len(found) > 0 || errors.Is(own, errTooMuch) {
				return found, own
			} else if _, is := errors.AsType[source.OtherKeys](own); is {
				misspelt = own
			} else if own != nil {
				if failed = append(failed, n); ctx.Err() == nil || err == nil {
					err = own
				}
			}
		}
		if partitions = failed; len(failed) == 0 {
			return nil, misspelt
		}
	}
}

// query is for a key's entries in one partition.
type query struct {
	partition int32
	key       string
	stores    []string
	// change, unless nil, is made in place of reading.
	change func(*assignedPartition) error
}

// queryPartition goes by the owners that it last heard of, unless they are to be fresh.
func (e *Engine) queryPartition(ctx context.Context, q query, fresh bool) ([]store.Found, error) {
	if e.set.input(e.sharedOut(q.partition)) != nil {
		return e.queryOwn(ctx, q)
	}
	owner, err := e.ownerOf(ctx, q.partition, fresh)
	if err != nil {
		return nil, err
	}
	answer, err := peer.Ask[answer](ctx, e.settings.Peers, owner, e.queryRoute(),
		url.Values{"partition": {strconv.Itoa(int(q.partition))}, "key": {q.key}, "state": q.stores})
	if answer.TooMuch {
		err = errTooMuch
	} else if answer.OtherKeys != "" {
		err = answer.OtherKeys
	}
	return answer.Found, err
}

// ownerOf returns the client id of another replica that has a partition. It goes by the owners that it last heard of, unless they are to be fresh.
func (e *Engine) ownerOf(ctx context.Context, n int32, fresh bool) (string, error) {
	id := e.sharedOut(n)
	if fixed := e.listener.Partitions; fixed != nil && !slices.Contains(fixed, n) {
		return "", fmt.Errorf("partition %s is not among this replica's listener.Partitions", id)
	}
	owners, err := e.owners.get(ctx, fresh)
	if err == nil && (owners[id] == "" || owners[id] == e.clientID()) {
		err = fmt.Errorf("partition %s is moving", id)
	}
	return owners[id], err
}

// answer is one replica's to another.
type answer struct {
	Found     []store.Found    `json:"found"`
	TooMuch   bool             `json:"too_much,omitempty"`
	OtherKeys source.OtherKeys `json:"other_keys,omitempty"`
}

func (e *Engine) queryRoute() string { return "state/" + e.listener.Group }

func (e *Engine) sharedOut(partition int32) record.TopicPartition {
	return record.TopicPartition{Topic: e.clusters.Topic(e.listener.Topics[0]).Name, Partition: partition}
}

// ServePeers lets the other replicas query this one's state.
func (e *Engine) ServePeers(mux *http.ServeMux) {
	if len(e.listener.Stores) > 0 {
		peer.Serve(e.settings.Peers, mux, e.queryRoute(), e.answerPeer)
		peer.Serve(e.settings.Peers, mux, e.scanRoute(), e.answerScan)
		peer.Serve(e.settings.Peers, mux, e.eraseRoute(), e.answerErase)
	}
}

// answerPeer never forwards, so a query cannot go round.
func (e *Engine) answerPeer(ctx context.Context, asked url.Values) (answer, error) {
	e = e.current()
	partition, err := strconv.ParseInt(asked.Get("partition"), 10, 32)
	if err != nil || followsPattern(e.listener) {
		return answer{}, cmp.Or(err, store.ErrUnavailable)
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	found, err := e.queryOwn(ctx, query{partition: int32(partition), key: asked.Get("key"), stores: asked["state"]})
	if errors.Is(err, errTooMuch) {
		return answer{TooMuch: true}, nil
	} else if other, is := errors.AsType[source.OtherKeys](err); is {
		return answer{OtherKeys: other}, nil
	}
	return answer{Found: found}, err
}
