package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/stored"
	"github.com/headwater/headwater/internal/state/changelog"
)

type stateCommand struct {
	List        stateListCommand        `cmd:"" default:"withargs" help:"List the keys that have state."`
	Get         stateGetCommand         `cmd:"" help:"Print the state of keys."`
	Erase       stateEraseCommand       `cmd:"" help:"Delete all of a key's state."`
	Repartition stateRepartitionCommand `cmd:"" help:"Move a stopped group's state to more partitions."`
}

func (stateCommand) Help() string {
	return `These read the group's changelog, so they show what is committed, whether or not the service runs.

Examples:
  headwater state list accounts
  headwater state get accounts customer-17
  headwater state erase accounts customer-17
  headwater state repartition accounts --partitions 24`
}

type stateFlags struct {
	Group name     `arg:"" help:"The group."`
	State []string `placeholder:"NAME" help:"Only the state with these names (default: all that the service declares)."`
	connectionFlags
}

func (f stateFlags) read(ctx context.Context, screen *display.Screen, values bool, wanted func(key string) bool) ([]stored.Entry, error) {
	cluster, err := f.connect(ctx, screen, f.Group)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	topic, spans, err := stored.Changelog(ctx, cluster, f.Group.local)
	if err != nil {
		return nil, err
	}
	return stored.Read(ctx, cluster, topic, spans, func(e stored.Entry) (bool, bool) {
		named := slices.Contains(f.State, e.Store) || len(f.State) == 0 && !strings.HasPrefix(e.Store, changelog.Internal)
		return named && wanted(e.Record), values
	})
}

type stateListCommand struct {
	stateFlags
	Prefix string `help:"Only the keys that start with this."`
}

func (stateListCommand) Help() string {
	return `Examples:
  headwater state list accounts --prefix customer-1`
}

// keyState counts a key's entries in one store.
type keyState struct {
	Key       string `json:"key"`
	Partition int32  `json:"partition"`
	State     string `json:"state"`
	Entries   int    `json:"entries"`
}

func (c stateListCommand) Run(ctx context.Context, screen *display.Screen) error {
	entries, err := c.read(ctx, screen, false, func(key string) bool { return strings.HasPrefix(key, c.Prefix) })
	if err != nil {
		return err
	}
	var all []keyState
	for _, e := range entries {
		if n := len(all) - 1; n < 0 || all[n] != (keyState{e.Record, e.Partition, e.Store, all[n].Entries}) {
			all = append(all, keyState{e.Record, e.Partition, e.Store, 0})
		}
		all[len(all)-1].Entries++
	}
	showRows(screen, all, []string{"KEY", "PARTITION", "STATE", "ENTRIES"}, func(k keyState) []string {
		return []string{k.Key, fmt.Sprint(k.Partition), k.State, fmt.Sprint(k.Entries)}
	})
	if len(all) == 0 {
		screen.Notef("No key has such state.")
	}
	return nil
}

type stateGetCommand struct {
	stateFlags
	Keys []string `arg:"" name:"key" sep:"none" help:"The keys."`
}

func (stateGetCommand) Help() string {
	return `Examples:
  headwater state get accounts customer-17 --json`
}

// stateEntry has Value if the entry is JSON, and else Bytes.
type stateEntry struct {
	Key       string          `json:"key"`
	Partition int32           `json:"partition"`
	State     string          `json:"state"`
	Field     string          `json:"field,omitempty"`
	Value     json.RawMessage `json:"value,omitempty"`
	Bytes     []byte          `json:"value_base64,omitempty"`
}

func (c stateGetCommand) Run(ctx context.Context, screen *display.Screen) error {
	entries, err := c.read(ctx, screen, true, func(key string) bool { return slices.Contains(c.Keys, key) })
	if err != nil {
		return err
	}
	var all []stateEntry
	for _, e := range entries {
		shown := stateEntry{Key: e.Record, Partition: e.Partition, State: e.Store, Field: e.Field, Value: e.Value}
		if !json.Valid(e.Value) {
			shown.Value, shown.Bytes = nil, e.Value[min(1, len(e.Value)):]
		}
		all = append(all, shown)
	}
	showRows(screen, all, []string{"KEY", "STATE", "FIELD", "VALUE"}, func(e stateEntry) []string {
		return []string{e.Key, e.State, e.Field, string(e.Value) + string(e.Bytes)}
	})
	for _, key := range c.Keys {
		switch found := slices.ContainsFunc(all, func(e stateEntry) bool { return e.Key == key }); {
		case !found && len(c.State) > 0:
			return fmt.Errorf("key %.100q has no state named %q; leave out --state to see what it has", key, c.State)
		case !found:
			return fmt.Errorf("key %.100q has no state", key)
		}
	}
	return nil
}

// showRows prints one table, or a line of JSON for each item.
func showRows[T any](screen *display.Screen, items []T, head []string, row func(T) []string) {
	var rows [][]string
	for _, item := range items {
		display.Result(screen, item, func() { rows = append(rows, row(item)) })
	}
	if len(rows) > 0 {
		screen.Table(append([][]string{head}, rows...))
	}
}
