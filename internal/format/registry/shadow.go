package registry

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/headwater/headwater/internal/plan"
)

// inShadow returns the subject under which the app may register a schema: its own, unless it is a shadow. A
// shadow uses production's subject only for a schema that is there already.
func (c *connection) inShadow(ctx context.Context, subject string, schema sr.Schema) (own string, register bool, _ error) {
	if c.shadow == "" {
		return subject, c.settings.AutoRegister, nil
	}
	_, err := c.client.LookupSchema(ctx, subject, schema)
	if answer, is := errors.AsType[*sr.ResponseError](err); !is || answer.StatusCode != http.StatusNotFound {
		return subject, false, err
	}
	qualifier := qualifierOf(subject)
	return qualifier + plan.ShadowPrefix(c.shadow) + strings.TrimPrefix(subject, qualifier), true, nil
}

// SubjectsOfShadow lists those that one has registered. Without a registry there are none.
func (c *connection) SubjectsOfShadow(name string) (subjects []string, err error) {
	if c.client != nil {
		err = c.ask(func(ctx context.Context) (err error) {
			subjects, err = c.client.Subjects(ctx)
			return err
		})
	}
	return append([]string{}, slices.DeleteFunc(subjects, func(subject string) bool {
		return !strings.HasPrefix(strings.TrimPrefix(subject, qualifierOf(subject)), plan.ShadowPrefix(name))
	})...), err
}

// DeleteSubjects deletes them softly. One that another refers to has to wait for that.
func (c *connection) DeleteSubjects(subjects []string) (err error) {
	for left, before := slices.Clone(subjects), -1; len(left) > 0 && len(left) != before; {
		before, err = len(left), nil
		left = slices.DeleteFunc(left, func(subject string) bool {
			failed := c.ask(func(ctx context.Context) error {
				_, err := c.client.DeleteSubject(ctx, subject, sr.SoftDelete)
				return err
			})
			err = errors.Join(err, failed)
			return failed == nil
		})
	}
	return err
}
