package registry

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headwater/headwater/codec"
)

// Frame returns what goes before the payload of a record with that name. The first
// call for a topic registers the schema, or looks it up if auto-registration is off.
// The caller must not change the bytes.
func (r *Registry) Frame(at codec.Place, name string, schema Schema) ([]byte, error) {
	u := use{at.Topic, at.Key, name}
	return r.frames.get(r.connection, u, func(ctx context.Context) ([]byte, error) { return r.frame(ctx, u.subject(r.strategy), schema) })
}

// FrameUnder is [Registry.Frame] for a given subject, and keeps nothing.
func (r *Registry) FrameUnder(subject string, schema Schema) (frame []byte, err error) {
	err = r.ask(func(ctx context.Context) (err error) {
		frame, err = r.frame(ctx, subject, schema)
		return err
	})
	return frame, err
}

// UsesLatest reports whether records are written in their subject's latest version, in place of the service's schema.
func (r *Registry) UsesLatest() bool { return r.settings.UseLatestVersion }

// Latest returns the version of a record's subject that was the latest at the first call for its topic.
// Every error is codec.Unavailable.
func (w *Writers[V]) Latest(at codec.Place, name string) (frame []byte, schema V, err error) {
	r, u := w.registry, use{at.Topic, at.Key, name}
	id, err := r.latest.get(r.connection, u, func(ctx context.Context) (int, error) {
		const latest = -1
		subject := qualify(r.qualifier, u.subject(r.strategy))
		found, err := r.client.SchemaByVersion(ctx, subject, latest)
		if err != nil {
			return 0, fmt.Errorf("the latest version of subject %s: %w", subject, err)
		}
		return found.ID, nil
	})
	if err == nil {
		schema, err = w.Lookup(at, Ref{ID: id})
	}
	if err != nil {
		return nil, schema, codec.Unavailable(err)
	}
	return Frame(id), schema, nil
}

func (r *Registry) frame(ctx context.Context, subject string, schema Schema) ([]byte, error) {
	if r.settings.Normalize {
		ctx = sr.WithParams(ctx, sr.Normalize)
	}
	g := registration{r, schema.Language, map[string]sr.SubjectSchema{}}
	found, err := g.submit(ctx, qualify(r.qualifier, subject), schema.Text, schema.References, false)
	return Frame(found.ID), err
}

// registration submits one schema and its references.
type registration struct {
	*Registry
	language Language
	// submitted has the references so far, by the subject that they ask for.
	submitted map[string]sr.SubjectSchema
}

func (g registration) submit(ctx context.Context, subject, text string, references []codec.Reference, needVersion bool) (found sr.SubjectSchema, err error) {
	schema := sr.Schema{Schema: text, Type: g.language}
	if schema.References, err = g.refer(ctx, references); err != nil {
		return found, err
	}
	subject, register, err := g.inShadow(ctx, subject, schema)
	if err == nil && register {
		const chosenByRegistry = -1
		found.ID, err = g.client.RegisterSchema(ctx, subject, schema, chosenByRegistry, chosenByRegistry)
	}
	if err == nil && (needVersion || !register) {
		found, err = g.client.LookupSchema(ctx, subject, schema)
	}
	if found.Subject = subject; err != nil {
		return sr.SubjectSchema{}, fmt.Errorf("subject %s: %w", subject, err)
	}
	return found, nil
}

func (g registration) refer(ctx context.Context, references []codec.Reference) (submitted []sr.SchemaReference, err error) {
	for _, r := range references {
		// The registry takes a reference's subject to be in the context of what refers to it.
		subject := cmp.Or(r.Subject, r.Name)
		found, done := g.submitted[subject]
		if !done {
			if found, err = g.submit(ctx, qualify(g.qualifier, subject), r.Schema, r.References, true); err != nil {
				return nil, err
			}
			g.submitted[subject] = found
		}
		if found.Subject != qualify(g.qualifier, subject) {
			subject = found.Subject
		}
		submitted = append(submitted, sr.SchemaReference{Name: r.Name, Subject: subject, Version: found.Version})
	}
	return submitted, nil
}
