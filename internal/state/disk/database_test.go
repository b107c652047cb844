package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/state/store"
)

const (
	batches  = 150
	perBatch = 40
	keys     = 2500
)

var log = store.Changelog{TopicID: "id", High: batches, TombstonesLast: time.Hour}

func openDisk(t testing.TB, dir string) *directory {
	t.Helper()
	d, err := Open(store.DiskSettings{Dir: dir, CacheBytes: 1 << 20, Partitions: 2, Log: zap.NewNop(), Opened: func(bool) {}})
	if err != nil {
		t.Fatal(err)
	}
	return d.(*directory)
}

func open(t testing.TB, d *directory, partition int32) (*database, checkpoint) {
	t.Helper()
	v, at, err := d.openPartition(t.Context(), partition, log, func(error) {})
	if err != nil {
		t.Fatal(err)
	}
	return v.(*database), at
}

func closeAll(t testing.TB, all ...interface{ Close() error }) {
	t.Helper()
	for _, c := range all {
		if err := c.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

// batch is what the changelog has at an offset.
func batch(offset int64) (entries []entry) {
	random := rand.New(rand.NewPCG(uint64(offset), 0))
	for range perBatch {
		e := entry{Key: "1/" + strconv.Itoa(random.IntN(keys))}
		if random.IntN(5) > 0 {
			e.Value = fmt.Appendf(nil, "%0200d", random.Uint64())
		}
		entries = append(entries, e)
	}
	return entries
}

func fill(t testing.TB, v committed) {
	for offset := range int64(batches) {
		if err := v.Write(batch(offset), checkpoint{Topic: log.TopicID, Offset: offset + 1}); err != nil {
			t.Fatal(err)
		}
	}
}

// wantTrue requires what the checkpoint claims, unless a read says that it cannot tell.
func wantTrue(t *testing.T, what string, v committed, at checkpoint) {
	t.Helper()
	want := map[string][]byte{}
	for offset := range at.Offset {
		for _, e := range batch(offset) {
			want[e.Key] = e.Value
		}
	}
	for i := range keys {
		key := "1/" + strconv.Itoa(i)
		if got, err := v.Get(key); err == nil && string(got) != string(want[key]) {
			t.Fatalf("%s: at offset %d, %s is %q, want %q", what, at.Offset, key, got, want[key])
		}
	}
}

func TestDamageToAnyFileNeverGivesAWrongAnswer(t *testing.T) {
	whole := t.TempDir()
	d := openDisk(t, whole)
	v, _ := open(t, d, 0)
	fill(t, v)
	closeAll(t, v, d)
	files, _ := fs.Glob(os.DirFS(whole), "0/*")

	random, kept := rand.New(rand.NewPCG(1, 1)), 0
	for _, file := range files {
		for how := range 7 {
			dir := t.TempDir()
			err := os.CopyFS(dir, os.DirFS(whole))
			path := filepath.Join(dir, file)
			data, _ := os.ReadFile(path)
			switch at := random.IntN(len(data) + 1); {
			case how == 0:
				err = errors.Join(err, os.Remove(path))
			case how <= 3 || at == len(data):
				err = errors.Join(err, os.Truncate(path, int64(at)))
			default:
				data[at] ^= 1 << random.IntN(8)
				err = errors.Join(err, os.WriteFile(path, data, 0o600))
			}
			if err != nil {
				t.Fatal(err)
			}
			d := openDisk(t, dir)
			v, at := open(t, d, 0)
			wantTrue(t, fmt.Sprint(file, ", harm ", how), v, at)
			if at.Offset > 0 {
				kept++
			}
			closeAll(t, v, d)
		}
	}
	if kept == 0 {
		t.Error("every directory was rebuilt, so no read was checked")
	}
}

func TestPartitionWaitsForItsLastUserAndAnUnusedOneIsSweptAway(t *testing.T) {
	d := openDisk(t, t.TempDir())
	used, _ := open(t, d, 0)
	gone, _ := open(t, d, 1)
	fill(t, used)
	closeAll(t, gone)
	if _, err := gone.Get("1/1"); !errors.Is(err, errClosed) {
		t.Errorf("a read after Close gave %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := d.Open(ended, 0, log, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a second Open gave %v", err)
	}

	for _, after := range []time.Duration{keepUnused / 2, keepUnused} {
		d.sweep(time.Now().Add(after))
		if _, err := os.Stat(d.dir(1)); (err == nil) != (after < keepUnused) {
			t.Errorf("after %v: %v", after, err)
		}
	}
	closeAll(t, used)
	used, at := open(t, d, 0)
	if at.Offset != batches {
		t.Errorf("the partition in use came back at offset %d", at.Offset)
	}
	closeAll(t, used, d)
}

// fullDisk takes no more tables, but lets Pebble reuse its logs.
type fullDisk struct {
	vfs.FS
	full *atomic.Bool
}

func (d fullDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if filepath.Ext(name) == ".sst" && d.full.Load() {
		return nil, syscall.ENOSPC
	}
	return d.FS.Create(name, category)
}

func TestDiskThatTakesNoMoreEndsTheProcessRatherThanHang(t *testing.T) {
	var full atomic.Bool
	full.Store(true)
	d, aborted := openDisk(t, t.TempDir()), make(chan error, 1)
	d.fs, d.closePatience = fullDisk{d.fs, &full}, 10*time.Millisecond
	d.abort = func(_ string, cause error) {
		aborted <- cause
		full.Store(false)
	}
	v, _ := open(t, d, 0)
	// This is a write that has found the memtables full, and waits for their flush.
	var writer sync.WaitGroup
	v.mu.RLock()
	writer.Go(func() {
		defer v.mu.RUnlock()
		if err := errors.Join(v.Write(batch(0), checkpoint{}), v.db.Flush()); err != nil {
			t.Error(err)
		}
	})
	for poll := time.Tick(time.Millisecond); v.damage.Load() == nil; <-poll {
	}
	_ = v.Close()
	writer.Wait()
	closeAll(t, d)
	if len(aborted) == 0 || !errors.Is(<-aborted, syscall.ENOSPC) {
		t.Error("the process was not ended with the cause")
	}
}

// smallDisk has 1 GiB, of which that much is free.
type smallDisk struct {
	vfs.FS
	free uint64
}

func (d smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.free, TotalBytes: 1 << 30}, nil
}

func TestADiskIsFullWhileItStillHasAReserve(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeAll(t, d)
	for free, full := range map[uint64]bool{100 << 20: true, 110 << 20: false} {
		if d.fs = (smallDisk{d.fs, free}); (d.Full() != nil) != full {
			t.Errorf("with %d bytes free: %v", free, d.Full())
		}
	}
}
