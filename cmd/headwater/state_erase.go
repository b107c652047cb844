package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/replica"
	"github.com/headwater/headwater/cmd/headwater/internal/seek"
	"github.com/headwater/headwater/cmd/headwater/internal/stored"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// keyArguments name one key of a group.
type keyArguments struct {
	Group  name   `arg:"" help:"The group."`
	Key    string `arg:"" help:"The key, as its records have it."`
	Base64 bool   `name:"base64" help:"The key is binary, and given in base64."`
}

func (a keyArguments) key() (string, error) {
	key := a.Key
	if a.Base64 {
		decoded, err := base64.StdEncoding.DecodeString(key)
		if key = string(decoded); err != nil {
			return "", fmt.Errorf("the key is not base64: %w", err)
		}
	}
	if key == "" {
		return "", errors.New("the key is empty")
	}
	return key, nil
}

type stateEraseCommand struct {
	keyArguments
	consentFlags
	consoleFlags
	connectionFlags
}

func (stateEraseCommand) Help() string {
	return `It deletes the key's values, maps, windows and timers. A group that runs does that itself, so the command then needs a console. Afterwards, see where else the key lies with "headwater find".

Examples:
  headwater state erase accounts customer-17 --console localhost:8080`
}

type erased struct {
	Group   string `json:"group"`
	Applied bool   `json:"applied"`
	// Entries are those that the changelog had, and GoneBy is when compaction will have dropped their values.
	Entries int       `json:"entries"`
	GoneBy  time.Time `json:"gone_by,omitzero"`
}

func (c stateEraseCommand) Run(ctx context.Context, screen *display.Screen) error {
	key, err := c.key()
	if err != nil {
		return err
	}
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	topic, spans, err := stored.Changelog(ctx, cluster, c.Group.local)
	if err != nil {
		return err
	}
	group, err := cluster.Group(ctx, c.Group.local)
	if err != nil {
		return err
	}
	console, err := replica.New(c.Console, c.Timeout)
	if len(group.Members) > 0 && err != nil && !c.DryRun {
		return fmt.Errorf("group %s is running, so its replicas must do it: %w", c.Group.local, err)
	}
	entries, err := stored.Read(ctx, cluster, topic, spans, func(e stored.Entry) (bool, bool) { return e.Record == key, false })
	if err != nil {
		return err
	}
	config, err := cluster.TopicConfig(ctx, topic)
	if err != nil {
		return err
	}
	lines, lag := []string{describeErasure(key, entries)}, config.CompactionLag()
	if lag == 0 {
		lines = append(lines, fmt.Sprintf("Topic %s gets a max.compaction.lag.ms of %.0f hours, so that it drops old values.", cluster.Full(topic), changelog.CompactWithin.Hours()))
	}
	result := erased{Group: c.Group.local, Entries: len(entries)}
	if result.Applied, err = c.agreed(ctx, screen, lines...); result.Applied && len(group.Members) > 0 {
		_, err = replica.Post[struct{}](ctx, console, erasureOf(key, entries), "listeners", c.Group.local, "erase")
	} else if result.Applied {
		err = seek.Erase(ctx, cluster, c.Group.local, topic, key)
	}
	if err != nil {
		return err
	} else if result.Applied && lag == 0 {
		lag = boundCompaction(ctx, screen, cluster, topic)
	}
	if result.Applied && lag > 0 {
		result.GoneBy = time.Now().Add(lag + remote.CompactionSlack).UTC().Truncate(time.Minute)
	}
	display.Result(screen, result, func() {
		if !result.Applied {
			screen.Linef("Dry run: nothing was changed.")
		} else if screen.Linef("The key is erased."); lag > 0 {
			screen.Linef("While the service runs, the changelog drops its old values by %s.", result.GoneBy.Format(time.RFC3339))
		}
	})
	return nil
}

func describeErasure(key string, entries []stored.Entry) string {
	var names []string
	for _, e := range entries {
		if !strings.HasPrefix(e.Store, changelog.Internal) && !slices.Contains(names, e.Store) {
			names = append(names, e.Store)
		}
	}
	if len(entries) == 0 {
		return fmt.Sprintf("Key %.100q has no committed state. Whatever it has got since is deleted.", key)
	}
	return fmt.Sprintf("Key %.100q loses all its state, which cannot be undone. Entries: %d, in %q.", key, len(entries), names)
}

// erasure is the body of the console's route.
type erasure struct {
	Key        []byte        `json:"key"`
	Partitions []int32       `json:"partitions"`
	Entries    []store.Found `json:"entries"`
}

// erasureOf names the entries of the smallest states first. The owner finds all by itself, but for those that it no longer declares.
func erasureOf(key string, entries []stored.Entry) erasure {
	e, room, sizes := erasure{Key: []byte(key)}, 512<<10, map[string]int{}
	for _, entry := range entries {
		sizes[entry.Store]++
	}
	slices.SortStableFunc(entries, func(a, b stored.Entry) int { return sizes[a.Store] - sizes[b.Store] })
	for _, entry := range entries {
		if !slices.Contains(e.Partitions, entry.Partition) {
			e.Partitions = append(e.Partitions, entry.Partition)
		}
		if room -= 50 + len(entry.Store) + 2*len(entry.Field); room > 0 {
			e.Entries = append(e.Entries, store.Found{Store: entry.Store, Field: []byte(entry.Field)})
		}
	}
	return e
}

// boundCompaction is for a changelog that an earlier release, or someone else, has created.
func boundCompaction(ctx context.Context, screen *display.Screen, cluster *remote.Cluster, topic string) time.Duration {
	millis := strconv.FormatInt(changelog.CompactWithin.Milliseconds(), 10)
	if err := cluster.SetTopicConfig(ctx, topic, "max.compaction.lag.ms", millis); err != nil {
		screen.Notef("The changelog may keep the old values for ever. Have max.compaction.lag.ms=%s set on it: %v", millis, err)
		return 0
	}
	return changelog.CompactWithin
}
