package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/headwater/headwater/bench/internal/report"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/bench/internal/workload"
)

// The files that a full-size run rewrites.
const (
	resultsFile = "results.json"
	docsDir     = "../docs"
)

// run measures, and prints the tables to out.
func run(ctx context.Context, o options, out io.Writer) (measured result.Set, err error) {
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat("contenders"); err != nil {
		return nil, errors.New("run the benchmark in the directory bench")
	}
	if o.render {
		return nil, publish()
	}
	b := &workload.Bench{Options: o.Options}
	if b.Scratch, err = os.MkdirTemp("", "headwater-bench-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.Scratch)) }()
	if err := build(ctx, root, o, b); err != nil {
		return nil, err
	}
	setting, err := describe(ctx, root, b)
	if err != nil {
		return nil, err
	}
	log.Print("starting Apache Kafka")
	if b.Broker, err = rig.StartBroker(ctx, root, filepath.Join(b.Scratch, "kafka")); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.Broker.Close(ctx)) }()
	defer func() {
		if b.Database != nil {
			err = errors.Join(err, b.Database.Destroy(ctx))
		}
	}()

	// A workload that fails costs none of the others.
	var failures error
	for _, w := range o.workloads {
		if ctx.Err() != nil || !slices.ContainsFunc(w.Contenders, o.wants) {
			continue
		}
		began := time.Now()
		figures, err := w.Measure(ctx, b, o.runs)
		if err == nil {
			log.Printf("%s took %.0f s", w.Name, time.Since(began).Seconds())
			figures.Setting = setting
			if measured.Put(figures); o.publishes() {
				err = publish(figures)
			}
		}
		if err != nil {
			log.Printf("%s failed; the cause follows at the end", w.Name)
			failures = errors.Join(failures, err)
		}
	}
	_, err = fmt.Fprint(out, report.Markdown(measured))
	return measured, errors.Join(failures, err, ctx.Err())
}

func (o options) wants(c rig.Contender) bool { return slices.Contains(o.peers, c) }

// build compiles the contenders that will run. A profiled Headwater is kept beside its profiles.
func build(ctx context.Context, root string, o options, b *workload.Bench) (err error) {
	if o.Profiles != "" {
		if b.Profiles, err = filepath.Abs(o.Profiles); err != nil {
			return err
		}
	}
	b.Programs = map[rig.Contender]rig.Program{}
	for _, c := range o.peers {
		if !slices.ContainsFunc(o.workloads, func(w workload.Workload) bool { return slices.Contains(w.Contenders, c) }) {
			continue
		}
		log.Print("building ", c)
		dir := b.Scratch
		if c.Ours() && b.Profiles != "" {
			dir = b.Profiles
		}
		if b.Programs[c], err = rig.Build(ctx, root, dir, c); err != nil {
			return err
		}
	}
	if len(b.Programs) == 0 {
		return errors.New("none of these peers takes part in these workloads")
	}
	return nil
}

func describe(ctx context.Context, root string, b *workload.Bench) (s result.Setting, err error) {
	s.Date, s.Revision = time.Now().Format(time.DateOnly), rig.Revision(ctx, root)
	if s.Hardware, err = rig.Hardware(); err != nil {
		return s, err
	}
	s.Versions, err = rig.Versions(ctx, root, b.Programs)
	return s, err
}

// publish merges workloads into the stored results, and rewrites the documentation from them.
func publish(fresh ...result.Workload) error {
	stored, err := result.Load(resultsFile)
	if err != nil {
		return err
	}
	for _, w := range fresh {
		stored.Put(w)
	}
	if len(stored) == 0 {
		return errors.New("there are no results in " + resultsFile)
	}
	if err := stored.Save(resultsFile); err != nil {
		return err
	}
	return report.Publish(docsDir, stored)
}
