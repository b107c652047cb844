package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/handle"
	"github.com/headwater/headwater/internal/handle/inbox"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// inboxLoader makes a partition's rows in the inbox agree with its commit.
type inboxLoader struct {
	reporter
	inbox      inbox.Inbox
	group      string
	member     kafka.Member
	admin      kafka.Admin
	dispatcher *handle.Dispatcher
}

func (e *Engine) newInboxLoader(member kafka.Member) inboxLoader {
	return inboxLoader{e.reporter, e.listener.Inbox, e.group, member, e.cluster.Admin, e.dispatcher}
}

// load waits out an outage, and reports false if the partition is given up first. Without an inbox
// it does nothing.
func (l inboxLoader) load(p loading, log inputLog) bool {
	if l.inbox == nil {
		return true
	}
	ctx := p.ownership.working
	for delay := time.Duration(0); clock.Sleep(ctx, delay); delay = min(max(2*delay, 50*time.Millisecond), time.Second) {
		if l.inbox.Down() {
			continue
		}
		err := l.open(ctx, p, log)
		if err == nil {
			return true
		} else if ctx.Err() == nil {
			l.log.Warn("waiting to load a partition's inbox", p.fields(zap.Error(err))...)
		}
	}
	return false
}

func (l inboxLoader) open(ctx context.Context, p loading, log inputLog) error {
	commit := log.commit
	rows, state, err := l.inbox.Open(ctx, inbox.Name{Group: l.group, TopicID: log.topicID, TopicPartition: p.id})
	if err != nil {
		return err
	}
	from, err := l.rewindTo(ctx, p, log, state)
	if err != nil {
		return err
	} else if from != record.NoOffset {
		if err := rows.Rewind(ctx, from); err != nil {
			return err
		}
		l.log.Warn("the group was moved back, or the log replaced; records from here on are written to the database again", p.fields(zap.Int64("from", from))...)
		state.Floor, state.End = min(state.Floor, from), min(state.End, from)
	}
	if state.Floor > max(0, commit.Offset) {
		l.log.Warn("Kafka has lost the group's commit; going on from where the database stands",
			p.fields(zap.Int64("commit", commit.Offset), zap.Int64("from", state.Floor))...)
	}
	p.update(func() {
		if p.own == p.ownership {
			p.own.floor = state.Floor
			l.dispatcher.UseInbox(p.id, rows, state.End)
		}
	})
	return nil
}

// rewindTo returns the offset from which the rows no longer count, or NoOffset. That follows a log whose
// records were replaced, and a commit by another program below the floor. One at the floor or above keeps the
// rows: whoever skips a stuck record does not mean to repeat those that were finished behind it.
//
// It asks Kafka again, after the database. What a former owner read before that could pass
// for either, and would have it delete its heir's rows.
func (l inboxLoader) rewindTo(ctx context.Context, p loading, log inputLog, state inbox.State) (int64, error) {
	ids, commit := []record.TopicPartition{p.id}, log.commit
	from := state.End
	if _, ours := ledger.Restore(commit.Offset, commit.Metadata); !ours && commit.Offset != record.NoOffset && commit.Offset < state.Floor {
		if now, err := l.member.Committed(ctx, ids); len(now) == 0 || now[0] != log.stored {
			return 0, cmp.Or(err, errors.New("another replica is committing the partition"))
		}
		from = commit.Offset
	}
	p.update(func() {
		if p.inputs[0].rewound != record.NoOffset {
			from = min(from, p.inputs[0].rewound)
		}
	})
	// Where leaders have epochs, a log that is short may be a former leader's.
	if log.Epoch == 0 {
		bounds, err := l.admin.Bounds(ctx, ids)
		now, known := bounds[p.id]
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
