package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/time/rate"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/failure"
)

// ErrUnset is what a format gets for asking a registry that the app does not have.
var ErrUnset = errors.New("SCHEMA_REGISTRY_URL: required, but not set")

// Registry is one format's view of the app's registry. It is safe for concurrent use.
type Registry struct {
	*connection
	strategy codec.SubjectStrategy
	// qualifier goes before each subject.
	qualifier string
	frames    cache[use, []byte]
	// latest has the id of each subject's latest version, and belongs whether an id is one of a topic's subject.
	latest  cache[use, int]
	belongs cache[written, bool]
}

// connection is what an app's formats share.
type connection struct {
	settings settings
	// shadow is empty in production.
	shadow string
	// client is nil if the app has no registry.
	client *sr.Client

	// unknowns is spent by each "not found".
	unknowns *rate.Limiter

	provenByKey, provenByValue atomic.Bool
}

// Open makes no request, and succeeds without SCHEMA_REGISTRY_URL; see [Registry.Required].
func Open(env *topology.Environment, as codec.Registration) (*Registry, error) {
	c, err := topology.Shared(env, func() (_ *connection, err error) {
		c := &connection{shadow: env.Shadow(), unknowns: rate.NewLimiter(unknownsPerSecond, 5*unknownsPerSecond)}
		if c.settings, err = load(env.Vars); err == nil && len(c.settings.URL) > 0 {
			c.client, err = dial(c.settings, env.Vars)
		}
		return c, err
	})
	if err != nil {
		return nil, err
	}
	if as.Strategy < codec.TopicName || as.Strategy > codec.TopicRecordName {
		return nil, fmt.Errorf("%d is no subject name strategy", as.Strategy)
	}
	r := &Registry{connection: c, strategy: as.Strategy}
	if r.qualifier, err = qualifier(cmp.Or(as.Context, c.settings.Context)); err != nil {
		return nil, fmt.Errorf("the context %q: %w", as.Context, err)
	}
	return r, nil
}

// Required returns [ErrUnset] if the app has no registry.
func (c *connection) Required() error {
	if c.client == nil {
		return ErrUnset
	}
	return nil
}

func (c *connection) inMemory() bool {
	return len(c.settings.URL) > 0 && strings.HasPrefix(c.settings.URL[0], "mock:")
}

// Unknown is the registry's answer that it lacks a schema which a record needs.
type Unknown struct {
	What string
	// lasting is set if it has said so for longer than a node lags, and certain if no registry would have it.
	lasting, certain bool
}

func (u Unknown) Error() string { return "the registry has no " + u.What }

// Unavailable reports whether an error is the registry's, and no fault of the record.
func Unavailable(err error) bool { return err != nil && failure.Of(err).Kind == failure.Unavailable }

const (
	// unknownsPerSecond bounds the look-ups that records with made-up ids can cause.
	unknownsPerSecond = 20
	// askTimeout bounds all the requests for one schema and its references.
	askTimeout = time.Minute
)

var errTooManyUnknown = errors.New("too many records name schemas that it does not have")

// ask runs requests. Every error but [Unknown] is codec.Unavailable.
func (c *connection) ask(requests func(context.Context) error) error {
	if err := c.Required(); err != nil {
		return codec.Unavailable(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	err := requests(ctx)
	if _, unknown := errors.AsType[Unknown](err); unknown {
		c.unknowns.Reserve()
	} else if err != nil {
		return codec.Unavailable(fmt.Errorf("the schema registry: %w", err))
	}
	return err
}
