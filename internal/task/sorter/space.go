package sorter

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/record"
)

const (
	// fileBytes is the size from which a file takes no further run. It goes once all of its runs are read.
	fileBytes = 64 << 20
	// maxRead is the most that a run reads ahead.
	maxRead = 64 << 10
	// lengthBytes stand before each entry in a file.
	lengthBytes = 4
)

// Space is the memory and the files that the queues of one partition share.
type Space struct {
	// Limit is for the entries in memory.
	Limit int
	// Dirs are tried in order for each new file.
	Dirs []string

	held    int
	spilled int64
	queues  map[*Queue]bool
	// files has those with unread runs, of which last may take more.
	files map[*file]bool
	last  *file
	names record.Slab
	err   error
}

type file struct {
	*os.File
	size int64
	runs int
}

// run is a part of a file, with entries in order.
type run struct {
	// from is the position of its next entry.
	from order.Position
	file *file
	// ahead has been read, and is followed by the bytes from at to end.
	ahead          []byte
	start, at, end int64
}

func (r *run) done() bool { return len(r.ahead) == 0 && r.at == r.end }

// NewQueue returns an empty one.
func (s *Space) NewQueue() *Queue {
	if s.queues == nil {
		s.queues, s.files = map[*Queue]bool{}, map[*file]bool{}
	}
	q := &Queue{space: s}
	s.queues[q] = true
	return q
}

// Held is the size of the entries in memory, and Spilled that of the runs in files.
func (s *Space) Held() int { return s.held }

// Spilled is as described at [Space.Held].
func (s *Space) Spilled() int64 { return s.spilled }

// Err is set for good once a file could not be written or read.
func (s *Space) Err() error { return s.err }

// Close removes the files.
func (s *Space) Close() {
	for f := range s.files {
		s.remove(f)
	}
}

// makeRoom spills the largest queue, since that gives the longest run.
func (s *Space) makeRoom() {
	for s.held > s.Limit && s.err == nil {
		var largest *Queue
		for q := range s.queues {
			if largest == nil || q.bytes > largest.bytes {
				largest = q
			}
		}
		largest.spill()
	}
}

func (s *Space) fail(err error) {
	s.err = fmt.Errorf("the records that wait for their turn have outgrown their share of MAX_IN_FLIGHT_BYTES, and need room in STATE_DIR or TMPDIR: %w", err)
}

// write returns nil if it fails.
func (s *Space) write(sorted []*order.Entry) *run {
	if s.last == nil || s.last.size >= fileBytes {
		if s.last = s.create(); s.last == nil {
			return nil
		}
	}
	f := s.last
	r, w := &run{from: sorted[0].Position, file: f, start: f.size, at: f.size}, bufio.NewWriterSize(f, maxRead)
	var b []byte
	for _, e := range sorted {
		b = encode(append(b[:0], make([]byte, lengthBytes)...), e)
		binary.BigEndian.PutUint32(b, uint32(len(b)))
		// Flush reports an error again.
		_, _ = w.Write(b)
		f.size += int64(len(b))
	}
	if err := w.Flush(); err != nil {
		s.fail(err)
		return nil
	}
	r.end, f.runs, s.spilled = f.size, f.runs+1, s.spilled+f.size-r.start
	return r
}

func (s *Space) create() *file {
	var all error
	for _, dir := range s.Dirs {
		var created *os.File
		err := os.MkdirAll(dir, 0o700)
		if err == nil {
			created, err = os.CreateTemp(dir, "headwater-waiting-")
		}
		if all = errors.Join(all, err); err == nil {
			// Where an open file can be removed, not even a crash leaves it behind.
			_ = os.Remove(created.Name())
			f := &file{File: created}
			s.files[f] = true
			return f
		}
	}
	s.fail(all)
	return nil
}

// read returns the next entry of a run that has one, and reads up to that many bytes ahead. It returns nil if it fails.
func (s *Space) read(r *run, ahead int) *order.Entry {
	if !s.fill(r, lengthBytes, ahead) {
		return nil
	}
	length := int(binary.BigEndian.Uint32(r.ahead))
	if !s.fill(r, length, ahead) {
		return nil
	}
	e := decode(r.ahead[lengthBytes:length], &s.names)
	if r.ahead = r.ahead[length:]; len(r.ahead) == 0 {
		r.ahead = nil
	}
	if !r.done() && s.fill(r, lengthBytes+maxPositionBytes, ahead) {
		r.from = new(reader(r.ahead[lengthBytes:])).position(&s.names)
	}
	return e
}

func (s *Space) fill(r *run, needed, ahead int) bool {
	if has := len(r.ahead); has < needed && r.at < r.end {
		more := min(int64(max(needed-has, min(ahead, maxRead))), r.end-r.at)
		r.ahead = append(append(make([]byte, 0, has+int(more)), r.ahead...), make([]byte, more)...)
		if _, err := r.file.ReadAt(r.ahead[has:], r.at); err != nil {
			s.fail(err)
		}
		r.at += more
	}
	return s.err == nil
}

// release follows the last read of a run.
func (s *Space) release(r *run) {
	s.spilled -= r.end - r.start
	if r.file.runs--; r.file.runs == 0 {
		s.remove(r.file)
	}
}

func (s *Space) remove(f *file) {
	// Nothing in it is needed again.
	_, _ = f.Close(), os.Remove(f.Name())
	if delete(s.files, f); s.last == f {
		s.last = nil
	}
}
