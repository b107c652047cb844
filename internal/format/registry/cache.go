package registry

import (
	"context"
	"sync"
)

// maxCached is far above the number of schemas that a service meets.
const maxCached = 10_000

// cache keeps the registry's answers, which never change. It starts afresh when full.
type cache[K comparable, V any] struct {
	values sync.Map
	// size belongs to whoever holds the connection's lock.
	size int
}

func (c *cache[K, V]) load(key K) (value V, ok bool) {
	cached, _ := c.values.Load(key)
	value, ok = cached.(V)
	return value, ok
}

func (c *cache[K, V]) get(from *connection, key K, requests func(context.Context) (V, error)) (V, error) {
	value, ok := c.load(key)
	if ok {
		return value, nil
	}
	err := from.ask(func(ctx context.Context) (err error) {
		if value, ok = c.load(key); ok {
			return nil
		}
		if value, err = requests(ctx); err != nil {
			return err
		}
		if c.size++; c.size > maxCached {
			c.values.Clear()
			c.size = 1
		}
		c.values.Store(key, value)
		return nil
	})
	return value, err
}
