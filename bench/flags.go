package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/bench/internal/workload"
)

type options struct {
	workload.Options
	workloads   []workload.Workload
	peers       []rig.Contender
	runs        int
	dry, render bool
}

// publishes reports whether the figures are those that the documentation promises.
func (o options) publishes() bool {
	return !o.dry && o.Scale == 1 && len(o.peers) == len(rig.Contenders) && len(o.Env) == 0 && o.Profiles == ""
}

func parse(args []string, usage io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	list(flags, &o.workloads, "workloads", workload.All, func(w workload.Workload) string { return w.Name })
	list(flags, &o.peers, "peers", rig.Contenders, func(c rig.Contender) string { return string(c) })
	flags.IntVar(&o.runs, "runs", 5, "runs of each case")
	flags.Float64Var(&o.Scale, "scale", 1, "multiplies the sizes")
	tiny := flags.Bool("tiny", false, "the smallest sizes, and one run unless -runs is given")
	flags.BoolVar(&o.dry, "dry", false, "only print; so do -tiny, -scale, -peers, -env and -profile")
	flags.BoolVar(&o.render, "render", false, "measure nothing, and rewrite the documentation from the stored results")
	flags.StringVar(&o.Profiles, "profile", "", "write Headwater's program and CPU profiles to this `directory`")
	flags.IntVar(&o.Workers, "workers", 512, "Headwater's workers for the handler that waits")
	flags.IntVar(&o.SpringThreads, "spring-threads", 2, "Spring's concurrency for handlers that do not wait")
	flags.IntVar(&o.StreamsThreads, "streams-threads", 1, "num.stream.threads of Kafka Streams")
	flags.Func("env", "a setting for Headwater, as `NAME=VALUE`; may be repeated", func(setting string) error {
		if !strings.Contains(setting, "=") {
			return errors.New("it is not NAME=VALUE")
		}
		o.Env = append(o.Env, setting)
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if *tiny {
		runs := 1
		flags.Visit(func(f *flag.Flag) {
			if f.Name == "runs" {
				runs = o.runs
			}
		})
		o.Scale, o.runs = 0, runs
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case min(o.runs, o.Workers, o.SpringThreads, o.StreamsThreads) < 1 || o.Scale < 0:
		return o, errors.New("runs, workers and threads must be at least 1, and the scale at least 0")
	case o.render && !o.publishes():
		return o, errors.New("-render cannot be combined with a flag that only prints")
	}
	return o, nil
}

// list defines a flag that picks some of all by name.
func list[T any](flags *flag.FlagSet, picked *[]T, name string, all []T, nameOf func(T) string) {
	var names []string
	for _, item := range all {
		names = append(names, nameOf(item))
	}
	*picked = all
	flags.Func(name, "some of `"+strings.Join(names, ",")+"` (default all)", func(value string) error {
		wanted := strings.Split(value, ",")
		for _, one := range wanted {
			if !slices.Contains(names, one) {
				return fmt.Errorf("there is no %q", one)
			}
		}
		*picked = slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !slices.Contains(wanted, nameOf(item)) })
		return nil
	})
}
