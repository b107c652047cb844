package disk

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/state/store"
)

// openCrowded has too many partitions for a database each.
func openCrowded(t testing.TB, dir string) *directory {
	t.Helper()
	d, err := Open(store.DiskSettings{Dir: dir, CacheBytes: 1 << 20, Partitions: maxSeparate + 1, Log: zap.NewNop(), Opened: func(bool) {}})
	if err != nil {
		t.Fatal(err)
	}
	return d.(*directory)
}

// wantAt opens a partition, which must hold what the changelog has below the offset.
func wantAt(t *testing.T, d *directory, partition int32, log store.Changelog, offset int64, damaged func(error)) committed {
	t.Helper()
	v, at, err := d.openPartition(t.Context(), partition, log, damaged)
	if err != nil || at.Offset != offset {
		t.Fatalf("partition %d is at offset %d, want %d: %v", partition, at.Offset, offset, err)
	}
	wantTrue(t, "a section", v, at)
	return v
}

func TestPartitionsThatShareADatabaseComeAndGoOneByOne(t *testing.T) {
	d := openCrowded(t, t.TempDir())
	for _, partition := range []int32{1, 10, 11} {
		v := wantAt(t, d, partition, log, 0, nil)
		fill(t, v)
		if closeAll(t, v); !errors.Is(v.Write(nil, checkpoint{}), errClosed) {
			t.Error("a write after Close was taken")
		}
	}
	if all, _ := os.ReadDir(d.Dir); len(all) != 2 {
		t.Errorf("the directory has %v, not only its lock and one database", all)
	}
	recreated := log
	recreated.TopicID = "another"
	closeAll(t, wantAt(t, d, 1, recreated, 0, nil))
	used := wantAt(t, d, 10, log, batches, nil)
	d.sweep(time.Now().Add(keepUnused))
	closeAll(t, used, wantAt(t, d, 11, log, 0, nil), wantAt(t, d, 1, log, 0, nil))
	closeAll(t, wantAt(t, d, 10, log, batches, nil), d)
}

func TestDamageToTheSharedDatabaseRebuildsAllItsPartitions(t *testing.T) {
	d, told := openCrowded(t, t.TempDir()), 0
	one, other := wantAt(t, d, 0, log, 0, func(error) { told++ }), wantAt(t, d, 1, log, 0, func(error) { told++ })
	fill(t, one)
	if other.(*section).db.fail(errors.New("damage")); told != 2 {
		t.Errorf("%d partitions were told", told)
	}
	closeAll(t, one)
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, _, err := d.openPartition(brief, 0, log, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("while another had the damaged database: %v", err)
	}
	closeAll(t, other)
	closeAll(t, wantAt(t, d, 0, log, 0, nil), d)
}

func TestAPartitionKeepsADatabaseOfItsOwnAmongMany(t *testing.T) {
	dir := t.TempDir()
	d := openDisk(t, dir)
	v, _ := open(t, d, 1)
	fill(t, v)
	closeAll(t, v, d)
	d = openCrowded(t, dir)
	closeAll(t, wantAt(t, d, 1, log, batches, nil), d)
}

func TestTheSharedDatabaseGoesOnceNoPartitionUsesIt(t *testing.T) {
	d := openCrowded(t, t.TempDir())
	closeAll(t, wantAt(t, d, 1, log, 0, nil))
	for _, idle := range []time.Duration{keepUnused / 2, keepUnused} {
		d.sweep(time.Now().Add(idle))
		if _, err := os.Stat(d.shared.dir()); (err == nil) != (idle < keepUnused) {
			t.Errorf("after %v: %v", idle, err)
		}
	}
	closeAll(t, d)
}
