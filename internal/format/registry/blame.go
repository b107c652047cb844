package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headwater/headwater/codec"
)

// To a service that asks the wrong registry, every record looks bad. So a record is blamed only once
// there is a sign that the registry is the one of its writer, and until then it waits.

// proven is set once a key, or a value, has been decoded with the registry's schema.
func (c *connection) proven(key bool) *atomic.Bool {
	if key {
		return &c.provenByKey
	}
	return &c.provenByValue
}

const checkURL = "check SCHEMA_REGISTRY_URL and SCHEMA_REGISTRY_CONTEXT; if they are right, the record waits until another has been decoded, or you dead-letter it"

// blameUnknown makes an error of the registry's out of an [Unknown] that may not be the record's fault.
func (c *connection) blameUnknown(at codec.Place, err error) error {
	switch unknown, is := errors.AsType[Unknown](err); {
	case !is || unknown.certain || c.inMemory():
		return err
	case !c.proven(at.Key).Load():
		return codec.Unavailable(fmt.Errorf("%w; %s", err, checkURL))
	case !unknown.lasting:
		return codec.Unavailable(fmt.Errorf("%w yet, perhaps because one of its nodes lags", err))
	}
	return err
}

// Proven reports whether [Writers.Decoded] has no more need to hear of errors.
func (w *Writers[V]) Proven(at codec.Place) bool { return w.registry.proven(at.Key).Load() }

// Decoded takes the outcome of [Writers.Get] and of decoding a record with its schema, and returns the
// error to report.
func (w *Writers[V]) Decoded(at codec.Place, ref Ref, err error) error {
	r := w.registry
	if r.proven(at.Key).Load() {
		return err
	} else if err == nil {
		r.proven(at.Key).Store(true)
		return nil
	} else if _, unknown := errors.AsType[Unknown](err); unknown || Unavailable(err) || r.inMemory() || ref.GUID != "" || r.strategy != codec.TopicName {
		return err
	}
	key := written{use{topic: firstTopic(at), key: at.Key}, ref}
	subject := key.subject(codec.TopicName)
	belongs, askErr := r.belongs.get(r.connection, key, func(ctx context.Context) (bool, error) {
		uses, err := r.client.SchemaVersionsByID(sr.WithParams(ctx, sr.Subject(r.qualifier+subject), sr.ShowDeleted), ref.ID)
		if unknownPath(err) {
			return true, nil
		}
		return slices.ContainsFunc(uses, func(u sr.SubjectVersion) bool {
			return strings.TrimPrefix(u.Subject, qualifierOf(u.Subject)) == subject
		}), err
	})
	if askErr != nil {
		return askErr
	} else if !belongs {
		return codec.Unavailable(fmt.Errorf("%w; the registry does not have schema %v under the subject %s, so %s", err, ref, subject, checkURL))
	}
	return err
}
