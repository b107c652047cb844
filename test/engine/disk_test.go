package engine_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

// archive is a scene whose one partition has texts on disk, and what they should be.
type archive struct {
	*scene
	texts map[string]string
}

// newArchive leaves no replica running, and the first seat with that many texts.
func newArchive(t *testing.T, texts int, changelogConfig ...string) *archive {
	t.Parallel()
	a := &archive{newScene(t, probe.Archive, 1), map[string]string{}}
	a.env["STATE_CACHE_BYTES"] = "1048576"
	a.CreateTopic(changelog, 1, append(changelogConfig, "cleanup.policy=compact")...)
	a.put(texts)
	a.runIn(0)
	return a
}

func (a *archive) put(n int) {
	var records []*kgo.Record
	for i := range n {
		key := fmt.Sprint("key", i)
		a.texts[key] = rand.Text() + rand.Text() + rand.Text() + rand.Text()
		records = append(records, harness.Record(key, a.texts[key], "event-type", "put"))
	}
	a.send(records...)
}

// runIn lets a replica catch up with the directory of that seat.
func (a *archive) runIn(seat int) {
	r := a.start(env{"STATE_DIR": a.stateDir(seat)})
	a.waitCaughtUp()
	r.Stop()
}

func (a *archive) partitionDir() string { return filepath.Join(a.stateDir(0), a.Name(changelog), "0") }

// wantTexts starts a replica in the first seat, and requires it to know every text.
func (a *archive) wantTexts() *harness.Replica {
	a.t.Helper()
	r := a.start()
	var records []*kgo.Record
	for key := range a.texts {
		records = append(records, harness.Record(key, "", "event-type", "get"))
	}
	a.send(records...)
	a.waitCaughtUp()
	answers := a.Read(probe.Out)
	for _, answer := range answers {
		if want := a.texts[string(answer.Key)]; string(answer.Value) != want {
			a.t.Fatalf("%s has the text %q, want %q", answer.Key, answer.Value, want)
		}
	}
	if letters := a.Read(probe.In + "-dlt"); len(answers) != len(records) || len(letters) > 0 {
		a.t.Fatalf("%d answers and %d dead letters for %d questions", len(answers), len(letters), len(records))
	}
	return r
}

func (a *archive) wantRebuilt(why string) {
	a.t.Helper()
	r := a.wantTexts()
	if n := r.Metric("headwater_state_directories_opened_total", "start=cold"); n != 1 {
		a.t.Errorf("%v cold starts, want 1", n)
	}
	r.WaitOutput(why)
}

func TestRestartReadsOnlyWhatTheDiskLacks(t *testing.T) {
	a := newArchive(t, 500)
	a.put(7)
	a.texts["key400"] = ""
	a.send(harness.Record("key400", "", "event-type", "delete"))
	a.runIn(1)
	if n := a.wantTexts().Metric("headwater_restored_entries_total"); n <= 8 || n > 16 {
		t.Errorf("%v entries were read from the changelog, want the 8 that the other replica wrote and a note for each of its commits", n)
	}
}

func TestMissingOrDamagedDirectoryIsRebuilt(t *testing.T) {
	t.Parallel()
	scramble := func(file string) error {
		data, err := os.ReadFile(file)
		for i := len(data) / 4; i < len(data)/2; i++ {
			data[i] ^= 0x55
		}
		return errors.Join(err, os.WriteFile(file, data, 0o600))
	}
	for name, harm := range map[string]struct {
		files string
		do    func(string) error
		log   string
	}{
		"missing":            {"", os.RemoveAll, "partitions assigned"},
		"of another format":  {"FORMAT-1", os.Remove, "in another format"},
		"without its tables": {"*.sst", os.Remove, "rebuilding it from the changelog"},
		"with a bad index":   {"MANIFEST-*", scramble, "rebuilding it from the changelog"},
		"with bad blocks":    {"*.sst", scramble, "rebuilding it from the changelog"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newArchive(t, 4000)
			files, _ := filepath.Glob(filepath.Join(a.partitionDir(), harm.files))
			for _, file := range files {
				if err := harm.do(file); err != nil {
					t.Fatal(err)
				}
			}
			a.wantRebuilt(harm.log)
		})
	}
}

func TestDirectoryOlderThanTheChangelogsTombstonesIsRebuilt(t *testing.T) {
	a := newArchive(t, 50, "delete.retention.ms=100")
	a.put(3)
	a.runIn(1)
	a.wantRebuilt("compaction may have dropped deletions")
}

func TestDirectoryOfARecreatedChangelogIsRebuilt(t *testing.T) {
	a := newArchive(t, 5)
	if _, err := a.Admin.DeleteTopic(t.Context(), a.Name(changelog)); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, a.launch(env{"STATE_DIR": a.stateDir(1)}), "the changelog was deleted or recreated")
	// This is what `headwater seek --keep-state` does.
	a.SetCommit(probe.Group, probe.In, 0, 5, "")
	// The new log grows past the old checkpoint, with other entries.
	for key := range a.texts {
		a.texts[key] = ""
	}
	for i := range 20 {
		a.send(harness.Record(fmt.Sprint("other", i), "text", "event-type", "put"))
	}
	a.runIn(1)
	a.wantRebuilt("another changelog topic")
}

func TestStateOnDiskWhoseCommitsAreGoneIsRefused(t *testing.T) {
	a := newArchive(t, 5)
	if _, err := a.Admin.DeleteOffsets(t.Context(), a.Name(probe.Group), kadm.TopicsSet{a.Name(probe.In): {0: {}}}); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, a.launch(), "has no commit")
}

func TestSecondReplicaInOneDirectoryIsRefusedAndHarmsNothing(t *testing.T) {
	a := newArchive(t, 5)
	first := a.start()
	wantRefusal(t, a.launch(env{"STATE_DIR": a.stateDir(0)}), "is in use; give each replica a directory of its own")
	first.Stop()
	if n := a.wantTexts().Metric("headwater_restored_entries_total"); n != 0 {
		t.Errorf("%v entries were read from the changelog, want none", n)
	}
}

func TestEntryOnDiskThatDoesNotFitItsTypeHoldsOnlyItsKey(t *testing.T) {
	a := newArchive(t, 5)
	a.Produce(changelog, harness.Record("1/text/4:key0/", "12"))
	r := a.start()
	a.send(harness.Record("key0", "", "event-type", "get"), harness.Record("key1", "", "event-type", "get"))
	r.WaitOutput("does not fit its Go type")
	a.waitMetric(r, 4, "headwater_retries_total")
	if answers, letters := a.ReadAtLeast(probe.Out, 1), a.Read(probe.In+"-dlt"); len(answers) != 1 || string(answers[0].Key) != "key1" || len(letters) > 0 {
		t.Errorf("%d answers and %d dead letters, want only the answer for key1", len(answers), len(letters))
	}
}
