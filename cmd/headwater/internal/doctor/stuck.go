package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/stuck"
)

const stuckAfter = 2 * time.Second

func (e *examination) checkStuck(ctx context.Context) error {
	found, err := stuck.Find(ctx, e.cluster, e.Group, stuckAfter)
	if len(found) > 0 {
		first := found[0]
		e.find("stuck-key", first.Topic,
			fmt.Sprintf("%s did not move in %v, such as %.100q at %s", display.Count(len(found), "key"), stuckAfter, first.Key, first.ID),
			fmt.Sprintf("See the errors with `headwater stuck %s`. Cure them, or give up on a record with `headwater stuck release`.", e.Group))
	}
	return err
}
