package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/kafka/cluster"
)

func everWritten(spans remote.Spans) bool {
	return slices.ContainsFunc(spans.Partitions(), func(p int32) bool { return spans[p].End > 0 })
}

// checkSpelling looks for a topic in use whose name is near that of one which never had a record.
func (e *examination) checkSpelling(ctx context.Context, unwritten string) {
	names, err := e.cluster.Topics(ctx)
	if err != nil {
		e.skip("misspelt-topic: %v", err)
		return
	}
	// A topic that the group's members read too is no slip of theirs.
	near := cluster.Nearest(unwritten, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(e.assigned, name) }))
	if near == "" {
		return
	}
	if spans, err := e.cluster.Spans(ctx, near); err != nil {
		e.skip("misspelt-topic: %v", err)
	} else if everWritten(spans) {
		e.find("misspelt-topic", unwritten, fmt.Sprintf("it has never had a record, but %s has", near),
			fmt.Sprintf("If the service is meant to read %s, correct the name and delete %s.", near, unwritten))
	}
}
