package disk

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestDeletedValueLeavesTheFilesInTime(t *testing.T) {
	for _, flushed := range []bool{false, true} {
		d := openDisk(t, t.TempDir())
		v, _ := open(t, d, 0)
		// It does not compress.
		secret := []byte(rand.Text())
		onDisk := func() (found bool) {
			_ = filepath.WalkDir(d.Dir, func(path string, _ fs.DirEntry, _ error) error {
				data, _ := os.ReadFile(path)
				found = found || bytes.Contains(data, secret)
				return nil
			})
			return found
		}
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		must(v.Write([]entry{{Key: "1/name/3:ada/", Value: secret}, {Key: "1/name/3:bob/", Value: []byte("kept")}}, checkpoint{}))
		if flushed {
			must(v.db.Flush())
		}
		must(v.Write([]entry{{Key: "1/name/3:ada/"}}, checkpoint{}))
		must(v.db.LogData(nil, nil))
		if d.purge(t.Context(), time.Now()); !onDisk() {
			t.Fatal("the value is not found even before its time")
		}
		d.purge(t.Context(), time.Now().Add(purgeEvery))
		if kept, err := v.Get("1/name/3:bob/"); string(kept) != "kept" {
			t.Errorf("another key has %q, %v", kept, err)
		}
		// Closing waits for the deletion of obsolete files.
		if closeAll(t, v, d); onDisk() {
			t.Errorf("flushed %v: the value is still in a file", flushed)
		}
	}
}
