package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

// sealName is an empty file that says what format the directory is in. It is the
// first thing to go, so that neither damage nor half a removal is trusted later.
const sealName = "FORMAT-1"

// reopen opens what is there, or returns why it is of no use.
func (v *database) reopen(check func(checkpoint) error) (at checkpoint, err error) {
	if _, err := os.Stat(filepath.Join(v.dir, sealName)); err != nil {
		return at, fmt.Errorf("it is damaged, or in another format: %w", err)
	}
	if err := v.open(); err != nil {
		return at, err
	}
	at, err = v.readCheckpoint()
	if err == nil {
		err = check(at)
	}
	if err != nil {
		return at, errors.Join(err, v.db.Close())
	}
	return at, nil
}

// create replaces what is there by an empty database.
func (v *database) create() error {
	if err := remove(v.dir); err != nil {
		return err
	}
	if err := v.open(); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(v.dir, sealName), nil, 0o600); err != nil {
		return errors.Join(err, v.db.Close())
	}
	return nil
}

func unseal(dir string) { _ = os.Remove(filepath.Join(dir, sealName)) }

func remove(dir string) error {
	unseal(dir)
	return os.RemoveAll(dir)
}

func (v *database) open() (err error) {
	defer func() {
		// Pebble meets some kinds of damage with a panic.
		if p := recover(); p != nil {
			err = fmt.Errorf("opening %s: %v", v.dir, p)
		}
	}()
	// Memtables are taken out of the cache, and each database has up to three.
	sharers := v.disk.Partitions
	if filepath.Base(v.dir) == sharedName {
		sharers = 2
	}
	options := &pebble.Options{
		FormatMajorVersion: pebble.FormatTableFormatV6,
		FS:                 v.disk.fs,
		Cache:              v.disk.blocks,
		FileCache:          v.disk.files,
		MemTableSize:       uint64(min(max(v.disk.CacheBytes/(6*sharers), 256<<10), 32<<20)),
		Cleaner:            deleting{},
		Merger:             summing,
		Logger:             (*logger)(v),
		EventListener: &pebble.EventListener{
			DataCorruption:  func(info pebble.DataCorruptionInfo) { v.fail(info.Details) },
			BackgroundError: func(err error) { v.fail(err) },
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	v.db, err = pebble.Open(v.dir, options)
	return err
}

// logger is the database as Pebble's.
type logger database

func (l *logger) Infof(format string, args ...any) { l.disk.Log.Sugar().Debugf(format, args...) }

func (l *logger) Errorf(format string, args ...any) { l.disk.Log.Sugar().Warnf(format, args...) }

// Fatalf must not return. Pebble calls it when it cannot write its log, as on a full disk.
func (l *logger) Fatalf(format string, args ...any) { abort(l.dir, fmt.Errorf(format, args...)) }
