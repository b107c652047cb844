package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/changelog"
)

// inboxRows is what an ownership has in the database.
type inboxRows struct {
	inputs []inputRows
	// steps is nil without state. redo has those that Kafka lacks, until the partition is opened.
	steps *inbox.Steps
	redo  []inbox.Step
	// needsCommit is set if nothing may be handled before a commit of our own. The next
	// owner would take the commit for a new seek, or the steps for stale ones.
	needsCommit bool
}

type inputRows struct {
	inbox.Partition
	// All records below floor are finished. Those below firstWritten were so before the listener had the database.
	floor, firstWritten int64
}

func (own *inboxRows) floor(input int) int64 {
	if own == nil {
		return 0
	}
	return own.inputs[input].floor
}

// inboxLoader makes a partition's rows in the inbox agree with its commit.
type inboxLoader struct {
	reporter
	inbox      inbox.Inbox
	group      string
	member     kafka.Member
	admin      kafka.Admin
	dispatcher *process.Dispatcher
	connect    func(topic string) (kafka.Reader, error)
}

func (e *Engine) newInboxLoader(member kafka.Member, connect func(string) (kafka.Reader, error)) inboxLoader {
	return inboxLoader{e.reporter, e.listener.Inbox, e.group, member, e.cluster.Admin, e.dispatcher, connect}
}

// load waits out an outage, and fails if the partition is given up first. Without an inbox it gives nil.
func (l inboxLoader) load(p loading, logs []source.Log, noted changelog.Inputs) (*inboxRows, error) {
	if l.inbox == nil {
		return nil, nil
	}
	working := p.ownership.working
	for range (clock.Backoff{First: 50 * time.Millisecond, Max: time.Second}).Tries(working) {
		if l.inbox.Down() {
			p.noteTrouble(errors.New("the database does not answer"))
			continue
		}
		ctx, cancel := context.WithCancel(working)
		own, err := l.open(ctx, p, logs, noted)
		if err == nil {
			context.AfterFunc(working, cancel)
			return own, nil
		} else if cancel(); errors.Is(err, errRowsLost) {
			return nil, err
		} else if working.Err() == nil {
			p.noteTrouble(err)
			l.log.Warn("waiting to load a partition's inbox", p.fields(zap.Error(err))...)
		}
	}
	return nil, working.Err()
}

func (l inboxLoader) open(ctx context.Context, p loading, logs []source.Log, noted changelog.Inputs) (*inboxRows, error) {
	own := new(inboxRows)
	if l.dispatcher.Changelog != nil {
		if err := l.openSteps(ctx, p, logs[0], noted[p.id.Topic].Steps, own); err != nil {
			return nil, err
		}
	}
	for i, log := range logs {
		// State goes back with a commit only if it is told to.
		_, hasState := noted[log.Commit.Topic]
		rows, err := l.openInput(ctx, p, i, log, own.steps, !hasState || log.Commit.Metadata == changelog.Sought)
		if err != nil {
			return nil, err
		}
		own.inputs, own.needsCommit = append(own.inputs, rows), own.needsCommit || log.Foreign()
	}
	if own.steps == nil {
		return own, nil
	}
	// The inputs' floors must not be those of an owner that has come after the steps were read.
	if err := own.steps.Rows.Check(ctx); err != nil {
		return nil, err
	}
	// Only now may steps be pruned. In a database that has gone back, a repair needs them.
	if logs[0].Committed.Checkpoint != 0 {
		own.steps.Stored(nil)
	}
	return own, nil
}

func (l inboxLoader) openInput(ctx context.Context, p loading, i int, log source.Log, steps *inbox.Steps, follows bool) (inputRows, error) {
	commit, id := log.Commit, p.inputs[i].ID
	rows, state, err := l.inbox.Open(ctx, inbox.Name{Group: l.group, TopicID: log.TopicID, TopicPartition: id})
	if err != nil {
		return inputRows{}, err
	}
	start := max(commit.Offset, log.Start)
	if log.Recreated() || commit.Offset > log.High || !follows {
		start = 0
	}
	from, err := l.rewindTo(ctx, p, i, log, state, follows)
	if err != nil {
		return inputRows{}, err
	} else if from != record.NoOffset {
		if err := rows.Rewind(ctx, from); err != nil {
			return inputRows{}, err
		}
		l.log.Warn("the group was moved back, or the log replaced; records from here on are written to the database again", fieldsOf(id, zap.Int64("from", from))...)
		state.Floor, state.End, start = min(state.Floor, from), min(state.End, from), min(start, from)
	}
	if state.Floor > max(start, commit.Offset) && follows {
		l.log.Warn("Kafka has lost the group's commit; going on from where the database stands",
			fieldsOf(id, zap.Int64("commit", commit.Offset), zap.Int64("from", state.Floor))...)
	}
	p.update(func() {
		if p.own == p.ownership {
			l.dispatcher.UseInbox(id, rows, state.End, steps, p.reload)
		}
		if in := p.inputs[i]; in.rewound != record.NoOffset {
			start = min(start, in.rewound)
		}
	})
	if rows.Watch(ctx, p.reload); state.Checkpoint < log.Committed.Checkpoint && !log.Recreated() {
		if err := l.rewrite(ctx, log, state); err != nil {
			return inputRows{}, err
		}
	}
	// Nothing below the start is ever to be written, such as what a seek has skipped.
	first := log.Committed.FirstWritten
	if log.Committed.Checkpoint == 0 || log.Recreated() {
		first = max(log.Commit.Offset, log.Start)
	}
	if log.Recreated() || from != record.NoOffset {
		first = min(first, start)
	}
	return inputRows{rows, state.Floor, first}, rows.Own(ctx, start, log.Committed.Checkpoint)
}

// reload has the partition loaded afresh, if it is still the same ownership.
func (p loading) reload() {
	p.update(func() {
		if p.own == p.ownership {
			p.drop()
		}
	})
}

// rewindTo returns the offset from which the rows no longer count, or NoOffset. That follows a log whose
// records were replaced, and a commit by another program below the last checkpoint's offset. One at that or above
// keeps the rows: whoever skips a stuck record does not mean to repeat those that were finished behind it.
//
// It asks Kafka again, after the database. What a former owner read before that could pass
// for either, and would have it delete its heir's rows.
func (l inboxLoader) rewindTo(ctx context.Context, p loading, i int, log source.Log, state inbox.State, follows bool) (int64, error) {
	id := p.inputs[i].ID
	ids, commit := []record.TopicPartition{id}, log.Commit
	from := state.End
	if follows && log.Foreign() && commit.Offset < state.Reached {
		if now, err := l.member.Committed(ctx, ids); len(now) == 0 || now[0] != log.Stored {
			return 0, cmp.Or(err, errors.New("another replica is committing the partition"))
		}
		from = commit.Offset
	}
	p.update(func() {
		if p.inputs[i].rewound != record.NoOffset {
			from = min(from, p.inputs[i].rewound)
		}
	})
	// Where leaders have epochs, a log that is short may be a former leader's.
	if log.Epoch == 0 {
		bounds, err := l.admin.Bounds(ctx, ids)
		now, known := bounds[id]
		if !known {
			return 0, cmp.Or(err, errors.New("the partition's end is not known"))
		} else if commit.Offset > now.High {
			from = min(from, now.Low)
		}
		from = min(from, now.High)
	}
	if from == state.End {
		return record.NoOffset, nil
	}
	return from, nil
}
