package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/state/table"
)

// addTables has them follow their topics from before the modules start until after they stop.
func (s *service) addTables(declared []*plan.Table, settings engine.Settings) error {
	for i, d := range declared {
		if d.Disk != nil && slices.ContainsFunc(declared[:i], func(other *plan.Table) bool { return other.Disk != nil && other.Topic == d.Topic }) {
			return fmt.Errorf("topic %s is read as two tables on disk; keep one", d.Topic)
		} else if err := s.clusters.DeclareTable(d); err != nil {
			return err
		}
		t := table.New(d, &s.clusters, table.Settings{StateDir: s.settings.StateDir, CacheBytes: settings.StateCacheBytes, Log: s.log, Clock: settings.Clock})
		s.tables, s.foundation = append(s.tables, t), append(s.foundation, t.Run)
		if rig := s.settings.rig; rig != nil {
			rig.Engines = append(rig.Engines, t)
		}
	}
	return nil
}

// afterTables keeps a listener out of its group until it could handle records.
func (s *service) afterTables(run func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, t := range s.tables {
			if t.Await(ctx) != nil {
				// A table that has failed says why itself.
				return nil
			}
		}
		return run(ctx)
	}
}

func (s *service) tablesReady() (err error) {
	for _, t := range s.tables {
		err = errors.Join(err, t.Ready())
	}
	return err
}
