package registry

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxCached is far above the number of schemas that a service meets.
	maxCached = 10_000
	// A failure answers for the registry from the least of these times, and twice as long after each further one.
	leastMemory, mostMemory = 250 * time.Millisecond, 2 * time.Second
	// lag is how long a node of the registry may lack a schema that another has.
	lag = 5 * time.Second
	// unknownMemory is how long "not found" answers for the registry once it has outlasted the lag.
	unknownMemory = 30 * time.Second
)

// cache keeps the registry's answers, which never change, and for a while its failures. Each key
// has one request at a time, and no key waits for another. It starts afresh when full.
type cache[K comparable, V any] struct {
	values sync.Map
	// first saves hashing where one schema has nearly all records.
	first atomic.Pointer[cached[K, V]]

	mu       sync.Mutex
	size     int
	attempts map[K]*attempt
}

type cached[K comparable, V any] struct {
	key   K
	value V
}

// attempt is the state of a key that has no value yet.
type attempt struct {
	// running, unless nil, closes when the request in progress has ended.
	running chan struct{}
	// err is the last failure, which stands until retryAt.
	err     error
	retryAt time.Time
	memory  time.Duration
	// unknownSince is the first of an unbroken series of "not found".
	unknownSince time.Time
}

func (c *cache[K, V]) load(key K) (value V, ok bool) {
	if first := c.first.Load(); first != nil && first.key == key {
		return first.value, true
	}
	found, _ := c.values.Load(key)
	value, ok = found.(V)
	return value, ok
}

func (c *cache[K, V]) get(from *connection, key K, requests func(context.Context) (V, error)) (value V, err error) {
	for {
		if value, ok := c.load(key); ok {
			return value, nil
		}
		own, other, err := c.begin(key)
		if err != nil {
			return value, err
		} else if own != nil {
			err = from.ask(func(ctx context.Context) (err error) {
				value, err = requests(ctx)
				return err
			})
			return value, c.end(key, own, value, err)
		} else if other != nil {
			// The request's own timeout ends this.
			<-other
		}
	}
}

// begin returns the attempt for the caller to make, or another's to wait for, or the last failure. Once
// a key has failed nobody waits for it, so a request that hangs holds up one worker.
func (c *cache[K, V]) begin(key K) (own *attempt, other <-chan struct{}, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.attempts[key]
	switch _, known := c.load(key); {
	case known:
		return nil, nil, nil
	case a == nil:
		if c.attempts == nil {
			c.attempts = map[K]*attempt{}
		} else if len(c.attempts) >= maxCached {
			maps.DeleteFunc(c.attempts, func(_ K, a *attempt) bool { return a.running == nil })
		}
		a = new(attempt)
		c.attempts[key] = a
	case a.running != nil || time.Now().Before(a.retryAt):
		return nil, a.running, a.err
	}
	a.running = make(chan struct{})
	return a, nil, nil
}

func (c *cache[K, V]) end(key K, a *attempt, value V, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(a.running)
	if a.running = nil; err == nil {
		if c.size++; c.size > maxCached {
			c.values.Clear()
			c.size = 1
		}
		c.values.Store(key, value)
		c.first.CompareAndSwap(nil, &cached[K, V]{key, value})
		delete(c.attempts, key)
		return nil
	}
	now := time.Now()
	a.memory = min(max(2*a.memory, leastMemory), mostMemory)
	a.err, a.retryAt = err, now.Add(a.memory)
	switch unknown, is := errors.AsType[Unknown](err); {
	case errors.Is(err, errTooManyUnknown):
	case !is:
		a.unknownSince = time.Time{}
	case a.unknownSince.IsZero():
		a.unknownSince = now
	case now.Sub(a.unknownSince) >= lag:
		unknown.lasting = true
		a.err, a.retryAt = unknown, now.Add(unknownMemory)
	}
	return a.err
}
