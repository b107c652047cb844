package sorter_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/sorter"
)

func entry(random *rand.Rand, offset int64) *order.Entry {
	r := &record.Record{TopicPartition: record.TopicPartition{Topic: "in", Partition: 3}, Offset: offset, AppendTime: offset%2 == 0, Headers: []record.Header{}}
	if offset%3 > 0 {
		r.Timestamp, r.Key, r.Value = time.Unix(offset-500, offset), []byte{}, make([]byte, random.IntN(300))
		r.Headers = []record.Header{{Name: "null"}, {Name: "", Value: []byte{}}, {Name: "text", Value: []byte("é")}}
	}
	position := order.Position{Time: record.Time(offset/10 + random.Int64N(50)), Origin: order.Origin{Tie: record.Time(random.IntN(2)), Topic: "source", Offset: random.Int64N(3), Path: random.Uint64()}, Own: offset}
	return &order.Entry{Position: position, Record: r, Input: random.IntN(2), Event: record.Time(random.Uint64()), Replay: offset%5 == 0}
}

func TestQueuesGiveBackWhatTheyGotInOrderWithinTheirMemory(t *testing.T) {
	const limit = 32 << 10
	random, dir := rand.New(rand.NewPCG(1, 1)), t.TempDir()
	space := &sorter.Space{Limit: limit, Dirs: []string{dir}}
	queues, want, most := []*sorter.Queue{space.NewQueue(), space.NewQueue()}, make([][]*order.Entry, 2), int64(0)
	pop := func(i int) {
		if queues[i].First(); queues[i].Len() != len(want[i]) {
			t.Fatalf("it counts %d of %d", queues[i].Len(), len(want[i]))
		} else if diff := cmp.Diff(want[i][0], queues[i].Pop()); diff != "" {
			t.Fatal(diff)
		}
		want[i] = want[i][1:]
	}
	for offset := range int64(3000) {
		i, e := random.IntN(2), entry(random, offset)
		at, _ := slices.BinarySearchFunc(want[i], e, func(a, b *order.Entry) int { return a.Compare(&b.Position) })
		want[i] = slices.Insert(want[i], at, e)
		if queues[i].Push(e); space.Held() > limit {
			t.Fatalf("it holds %d bytes", space.Held())
		} else if most = max(most, space.Spilled()); random.IntN(4) == 0 {
			pop(i)
		}
	}
	for i := range queues {
		for len(want[i]) > 0 {
			pop(i)
		}
	}
	if files, _ := os.ReadDir(dir); most < 10*limit || space.Spilled() != 0 || space.Held() != 0 || len(files) > 0 || space.Err() != nil {
		t.Errorf("it spilled %d bytes at most, and has %d, %d and %d files left; error %v", most, space.Spilled(), space.Held(), len(files), space.Err())
	}
}

func TestASpaceUsesTheFirstDirectoryThatWorksAndElseSaysWhatItNeeds(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(blocked, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, dirs := range [][]string{{blocked, t.TempDir()}, {blocked}} {
		space := &sorter.Space{Limit: 1, Dirs: dirs}
		q := space.NewQueue()
		q.Push(entry(rand.New(rand.NewPCG(1, 1)), 1))
		if works := len(dirs) == 2; (q.First() != nil) != works || !works && !strings.Contains(space.Err().Error(), "STATE_DIR or TMPDIR") {
			t.Errorf("with %q the error is %v", dirs, space.Err())
		}
		space.Close()
	}
}
