package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/cockroachdb/pebble/v2"
)

// These are no changelog keys, since those start with their version.
const (
	checkpointKey = "checkpoint"
	tallyKey      = "tally"
)

// stored is the value of checkpointKey.
//
// Pebble takes damage to its manifest or a log for the end of that file, and opens with a
// stretch of writes missing but a later checkpoint in place. So each write also adds one to
// tallyKey, by a merge, which counts the writes that are really there.
type stored struct {
	checkpoint
	Writes int64 `json:"writes"`
}

var summing = &pebble.Merger{Name: "headwater.sum", Merge: func(_, value []byte) (pebble.ValueMerger, error) {
	total := new(sum)
	return total, total.MergeNewer(value)
}}

// sum adds up decimal numbers.
type sum int64

func (s *sum) MergeNewer(value []byte) error {
	n, err := strconv.ParseInt(string(value), 10, 64)
	*s += sum(n)
	return err
}

func (s *sum) MergeOlder(value []byte) error { return s.MergeNewer(value) }

func (s *sum) Finish(bool) ([]byte, io.Closer, error) {
	return strconv.AppendInt(nil, int64(*s), 10), nil, nil
}

func (v *database) putCheckpoint(batch *pebble.Batch, at checkpoint) error {
	v.writes++
	data, err := json.Marshal(stored{at, v.writes})
	return errors.Join(err, batch.Set([]byte(checkpointKey), data, nil), batch.Merge([]byte(tallyKey), []byte("1"), nil))
}

func (v *database) readCheckpoint() (checkpoint, error) {
	var last stored
	data, err := v.Get(checkpointKey)
	tally, tallyErr := v.Get(tallyKey)
	switch err := errors.Join(err, tallyErr); {
	case err != nil:
		return last.checkpoint, err
	case json.Unmarshal(data, &last) != nil:
		return last.checkpoint, errors.New("it has no checkpoint")
	case string(tally) != strconv.FormatInt(last.Writes, 10):
		return last.checkpoint, fmt.Errorf("it holds %s of the %d writes that its checkpoint stands for", tally, last.Writes)
	}
	v.writes = last.Writes
	return last.checkpoint, nil
}
