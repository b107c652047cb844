package app

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/shadow"
)

// checkExplaining makes a service that is to explain a key a shadow, which takes none of a running replica's ports or files.
func (s *settings) checkExplaining(c *checker) {
	if s.explainGroup = strings.TrimSpace(s.vars[shadow.ExplainGroupVariable]); s.explainGroup == "" {
		return
	}
	var err error
	if s.explainKey, err = base64.StdEncoding.DecodeString(s.vars[shadow.ExplainKeyVariable]); err != nil || len(s.explainKey) == 0 {
		c.add(shadow.ExplainKeyVariable, errors.New("want the key in base64"))
	}
	s.Shadow, s.vars[plan.ShadowVariable], s.HTTPAddr = shadow.Explaining, shadow.Explaining, ""
}

// explainKey returns what runs in place of the listeners and jobs. It prints a line of JSON for each step, and stops the app.
func (s *service) explainKey() func(context.Context) error {
	return s.afterTables(func(ctx context.Context) error {
		i := slices.IndexFunc(s.engines, func(e *engine.Engine) bool { return e.Group() == s.settings.explainGroup })
		if i < 0 {
			var groups []string
			for _, e := range s.engines {
				groups = append(groups, e.Group())
			}
			return fmt.Errorf("the service has no listener in group %.100q; without the prefix, its groups are %q", s.settings.explainGroup, groups)
		}
		lines := json.NewEncoder(os.Stdout)
		err := s.engines[i].Explain(ctx, s.settings.explainKey, func(step shadow.Step) error { return lines.Encode(step) })
		if err == nil {
			s.stop()
		}
		return err
	})
}
