package reader

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/handlers/boat"
)

// Source is a [Log] or a [Feed].
type Source interface {
	// Read passes each reading to emit, and counts every line. It returns nil at
	// the end of a log, and otherwise the error of emit, the file or ctx.
	Read(ctx context.Context, log *zap.Logger, counts *Counts, emit func(boat.Reading) error) error
	// Live reports whether the source has no end, and cannot be read again.
	Live() bool
	// String says which source the records name, and where their times come from.
	String() string
}

// Open returns the feed at tcp://HOST:PORT, or else the log at that path. The day
// is as for [OpenLog].
func Open(name string, day time.Time) (Source, error) {
	if !strings.Contains(name, "://") {
		return OpenLog(name, day)
	}
	if !day.IsZero() {
		return nil, errors.New("a date is only for a log: a feed goes by the clock")
	}
	return NewFeed(name)
}
