package rig

import (
	"context"
	"fmt"
	"time"
)

// Until polls a condition. No figure depends on how soon it notices: contenders
// stamp their own reports.
func Until(ctx context.Context, what string, holds func() (bool, error)) error {
	for {
		ok, err := holds()
		if err == nil && !ok {
			err = Sleep(ctx, 25*time.Millisecond)
		}
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if ok {
			return nil
		}
	}
}

// Sleep waits, unless ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
