package app

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/shadow"
)

// Shadow is the value of HEADWATER_SHADOW, and empty in production. Any constructor can take it.
//
// A shadow is a new build that runs beside production on the same records. Headwater keeps it from writing
// to production's topics, groups, schemas and database. It cannot mute a handler's calls to other
// systems, so use this to leave those out, or to choose a client that only pretends.
type Shadow string

func newShadow(s *settings) Shadow { return Shadow(s.Shadow) }

func (s *settings) checkShadow(c *checker) {
	if s.Shadow = strings.TrimSpace(s.Shadow); s.Shadow == "" {
		return
	} else if err := plan.CheckShadow(s.Shadow); err != nil {
		c.add("HEADWATER_SHADOW", err)
	}
	if !strings.EqualFold(strings.TrimSpace(s.ShadowCalls), "harmless") {
		c.add("HEADWATER_SHADOW_CALLS", errors.New("the handlers will run on real records, and nothing mutes their calls to other systems; "+
			"set it to harmless once none of those can do harm, for which a constructor can take app.Shadow"))
	}
	if s.StateDir != "" {
		s.StateDir = filepath.Join(s.StateDir, "@shadow-"+s.Shadow)
	}
}

// divert comes after the modules, and before any cluster is opened.
func (s *service) divert(p parts) {
	if s.settings.Shadow == "" {
		return
	}
	k := s.settings.Kafka
	s.settings.shadow = &shadow.Run{
		Name: s.settings.Shadow, Clusters: &s.clusters, Listeners: p.Listeners, Own: *p.Environment.Unshared(), Log: s.log,
		Group: kafka.Group{KIP848: k.GroupProtocol == kip848, SessionTimeout: k.SessionTimeout}, CommitInterval: s.settings.CommitInterval,
	}
	if s.settings.explainGroup != "" {
		// It begins from nothing, and writes no state.
		s.settings.shadow.Listeners = nil
	}
}

// prepare comes before any record is read or written.
func (s *service) prepare(ctx context.Context) error {
	if s.settings.shadow != nil {
		if err := s.settings.shadow.Begin(ctx); err != nil {
			return err
		}
	}
	return s.clusters.Prepare(ctx)
}
