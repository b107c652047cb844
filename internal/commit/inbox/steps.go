package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/headwater/headwater/internal/record"
)

// Step is the outcome of one call in a listener with state, be it for a record, a window or a timer.
// It commits with the call's writes. A partition's next owner applies those steps that Kafka
// lacks before anything else, so a key's outcomes keep their order across topics and timers.
type Step struct {
	// Number orders a partition's steps, from 1.
	Number  int64    `json:"-"`
	Key     []byte   `json:"key"`
	Changes []Change `json:"changes,omitempty"`
	// Effects are stored as [Encode] writes them.
	Effects []*record.Out `json:"-"`
}

// Change sets an entry of the step's key, or with a nil value deletes it.
type Change struct {
	Store string `json:"store"`
	Field []byte `json:"field"`
	Value []byte `json:"value"`
}

// version2 is the first byte of a stored step. Its JSON follows, a line feed, and its effects.
const version2 = '2'

// Encode returns the step as a row holds it.
func (s Step) Encode() []byte {
	// Strings and bytes always encode, and to one line.
	data, _ := json.Marshal(s)
	return slices.Concat([]byte{version2}, data, []byte{'\n'}, Encode(s.Effects))
}

// DecodeStep undoes [Step.Encode], and takes the same function as [Decode].
func DecodeStep(data []byte, topic func(string) *record.Topic) (s Step, err error) {
	end := slices.Index(data, '\n')
	if end < 0 || data[0] != version2 {
		return s, errors.New("the stored changes of state are in the format of a later release")
	} else if err := json.Unmarshal(data[1:end], &s); err != nil {
		return s, fmt.Errorf("the stored changes of state are damaged: %w", err)
	}
	s.Effects, err = Decode(data[end+1:], topic)
	return s, err
}

// Steps numbers those of one ownership of a partition, and knows which Kafka has. Their rows
// have the numbers for offsets. It is safe for concurrent use.
type Steps struct {
	Rows Partition

	// started is closed once a commit in Kafka shows that there may be steps.
	started chan struct{}
	start   sync.Once

	mu sync.Mutex
	// Kafka has all steps below stored, but for the open ones. next is the first that is not given out.
	stored, next int64
	open         map[int64]bool
}

// NewSteps goes on from a number. Kafka has all steps below stored, but for the open ones.
func NewSteps(rows Partition, stored, next int64, open []Step) *Steps {
	s := &Steps{Rows: rows, started: make(chan struct{}), stored: stored, next: max(1, stored, next), open: map[int64]bool{}}
	for _, step := range open {
		s.open[step.Number] = true
	}
	return s
}

// Await returns once steps may be taken.
func (s *Steps) Await(ctx context.Context) error {
	select {
	case <-s.started:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Next gives out a number.
func (s *Steps) Next() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[s.next], s.next = true, s.next+1
	return s.next - 1
}

// Cancel takes back a number whose step is certain never to commit.
func (s *Steps) Cancel(number int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, number)
}

// With says which steps Kafka has once it has these too: all below a number, with exceptions.
func (s *Steps) With(numbers []int64) (below int64, except []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	below, left := s.stored, maps.Clone(s.open)
	for _, n := range numbers {
		below = max(below, n+1)
		delete(left, n)
	}
	return below, slices.DeleteFunc(slices.Sorted(maps.Keys(left)), func(n int64) bool { return n >= below })
}

// Stored follows a commit in Kafka with these steps, and lets their rows be pruned.
func (s *Steps) Stored(numbers []int64) {
	s.start.Do(func() { close(s.started) })
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range numbers {
		s.stored = max(s.stored, n+1)
		delete(s.open, n)
	}
	s.Rows.Committed(slices.Min(append(slices.Collect(maps.Keys(s.open)), s.stored)))
}
