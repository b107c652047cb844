package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headwater/headwater/codec"
)

// maxReferences bounds the schemas that one may refer to, directly or not.
const maxReferences = 1000

// Writers gives the schemas that records name, each compiled once into a V.
type Writers[V any] struct {
	registry *Registry
	compile  func(Schema) (V, error)
	cache    cache[written, compiled[V]]
}

// written has the topic because an id is unique only within a context, which the
// registry tells from the subject.
type written struct {
	use
	ref Ref
}

type compiled[V any] struct {
	value V
	err   error
}

// NewWriters takes a function whose error speaks against all records of a schema.
func NewWriters[V any](r *Registry, compile func(Schema) (V, error)) *Writers[V] {
	return &Writers[V]{registry: r, compile: compile}
}

// Get returns the schema of a record at that place. An error is codec.Unavailable, from compiling,
// or an [Unknown] that is the record's fault.
func (w *Writers[V]) Get(at codec.Place, ref Ref) (V, error) {
	value, err := w.Lookup(at, ref)
	if err != nil {
		err = w.registry.blameUnknown(at, err)
	}
	return value, err
}

// Lookup is [Writers.Get] for a caller that does not wait. An error is codec.Unavailable,
// [Unknown], or from compiling.
func (w *Writers[V]) Lookup(at codec.Place, ref Ref) (V, error) {
	key := written{use{topic: firstTopic(at), key: at.Key}, ref}
	found, err := w.cache.get(w.registry.connection, key, func(ctx context.Context) (c compiled[V], _ error) {
		if !w.registry.inMemory() && w.registry.unknowns.Tokens() < 1 {
			return c, errTooManyUnknown
		}
		schema, err := w.registry.fetch(ctx, key.subject(codec.TopicName), key.ref)
		if err != nil {
			return c, err
		}
		if c.value, err = w.compile(schema); err != nil {
			c.err = fmt.Errorf("its schema %v: %w", key.ref, err)
		}
		return c, nil
	})
	return found.value, cmp.Or(err, found.err)
}

var errNotCached = codec.Unavailable(errors.New("the schema has not been fetched"))

// Cached is [Writers.Lookup] without a request.
func (w *Writers[V]) Cached(at codec.Place, ref Ref) (value V, err error) {
	found, ok := w.cache.load(written{use{topic: firstTopic(at), key: at.Key}, ref})
	if !ok {
		return value, errNotCached
	}
	return found.value, found.err
}

// Latest returns the newest schema of a subject, and its id.
func (r *Registry) Latest(subject string) (schema Schema, id int, err error) {
	subject = qualify(r.qualifier, subject)
	err = r.ask(func(ctx context.Context) error {
		const latest = -1
		found, err := r.client.SchemaByVersion(ctx, subject, latest)
		if lacks(err) {
			return Unknown{What: "subject " + subject}
		} else if err != nil {
			return err
		}
		found.Subject, id = subject, found.ID
		schema, err = r.complete(ctx, found)
		return err
	})
	return schema, id, err
}

func (r *Registry) fetch(ctx context.Context, subject string, ref Ref) (Schema, error) {
	var found sr.SubjectSchema
	var err error
	if ref.GUID != "" {
		found, err = r.byGUID(ctx, ref.GUID)
	} else {
		found, err = r.byID(ctx, r.qualifier+subject, ref.ID)
	}
	if lacks(err) {
		return Schema{}, Unknown{What: "schema " + ref.String()}
	} else if err != nil {
		return Schema{}, err
	}
	return r.complete(ctx, found)
}

// byGUID tells a registry that has no lookup by GUID from one that is out of reach,
// by whether it answers a lookup by id.
func (r *Registry) byGUID(ctx context.Context, guid string) (sr.SubjectSchema, error) {
	found, err := r.client.SchemaByGUID(ctx, guid)
	if !lacks(err) && unknownPath(err) {
		if _, err = r.client.SchemaByID(ctx, 1); err == nil || lacks(err) {
			err = Unknown{What: "lookup by GUID, so a value that starts with 0x01 names no schema", certain: true}
		}
	}
	found.Subject = cmp.Or(found.Subject, r.qualifier)
	return found, err
}

// byID returns a schema whose Subject is good for telling the context of its references.
func (r *Registry) byID(ctx context.Context, subject string, id int) (found sr.SubjectSchema, err error) {
	path := fmt.Sprint("/schemas/ids/", id)
	// Some registries insist on the subject, and the writer may have used another.
	for _, subject = range []string{subject, r.qualifier} {
		if err = r.client.Do(sr.WithParams(ctx, sr.Subject(subject)), "GET", path, nil, &found); !lacks(err) {
			break
		}
	}
	if err != nil || len(found.References) == 0 || found.Subject != "" {
		return found, err
	} else if found.Subject = r.qualifier; r.qualifier != "" {
		return found, nil
	}
	// A registry before 8.0 does not say in which context it has found the id.
	uses, err := r.client.SchemaVersionsByID(sr.WithParams(ctx, sr.Subject(subject), sr.ShowDeleted), id)
	if len(uses) > 0 {
		found.Subject = uses[0].Subject
	} else if unknownPath(err) {
		err = nil
	}
	return found, err
}

// complete fetches what a schema refers to.
func (r *Registry) complete(ctx context.Context, root sr.SubjectSchema) (Schema, error) {
	schema, seen := Schema{Language: root.Type, Text: root.Schema.Schema}, map[sr.SchemaReference]bool{}
	var visit func(sr.SubjectSchema) error
	visit = func(parent sr.SubjectSchema) error {
		for _, ref := range parent.References {
			if ref.Subject = qualify(qualifierOf(parent.Subject), ref.Subject); seen[ref] {
				continue
			} else if seen[ref] = true; len(seen) > maxReferences {
				return Unknown{What: fmt.Sprintf("end to a schema's references within %d", maxReferences), certain: true}
			}
			child, err := r.referred(ctx, ref)
			if err == nil {
				err = visit(child)
			}
			if err != nil {
				return err
			}
			schema.References = append(schema.References, codec.Reference{Name: ref.Name, Subject: ref.Subject, Schema: child.Schema.Schema})
		}
		return nil
	}
	err := visit(root)
	return schema, err
}

func (r *Registry) referred(ctx context.Context, ref sr.SchemaReference) (sr.SubjectSchema, error) {
	found, err := r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), ref.Subject, ref.Version)
	if found.Subject = ref.Subject; lacks(err) {
		err = Unknown{What: fmt.Sprintf("version %d of subject %s, which a schema refers to", ref.Version, ref.Subject)}
	}
	return found, err
}
