package seek

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
)

// State says what becomes of a group's state.
type State string

// The states.
const (
	None      State = "none"
	Undecided State = "undecided"
	Keep      State = "keep"
	Reset     State = "reset"
)

// Request says where to move a group.
type Request struct {
	Group string
	// To is nil to leave each commit at its offset.
	To *remote.Position
	// Topics and Partitions narrow the move. Empty means all.
	Topics     []string
	Partitions []int32
	// State is Undecided, Keep or Reset.
	State State
	// NoEmit goes with Reset.
	NoEmit bool
}

// Move is that of one partition's commit.
type Move struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// From is nil without a commit.
	From *int64 `json:"from"`
	To   int64  `json:"to"`

	// metadata goes with From, and toMetadata with To.
	metadata, toMetadata string
	// epoch is one more than that of To's leader, or 0.
	epoch int32
}

// Plan is what a request comes to.
type Plan struct {
	Group   string `json:"group"`
	Applied bool   `json:"applied"`
	// Members counts the running replicas, which stand in the way.
	Members int    `json:"members"`
	State   State  `json:"state"`
	NoEmit  bool   `json:"no_emit,omitempty"`
	Moves   []Move `json:"moves"`
	// Left are the group's topics whose commits stay although the state is emptied.
	Left []string `json:"left,omitempty"`

	changelog string
	topics    []string
}

// Prepare works a request out, and changes nothing.
func Prepare(ctx context.Context, c *remote.Cluster, r Request) (*Plan, error) {
	group, err := c.Group(ctx, r.Group)
	if errors.Is(err, remote.ErrNoGroup) && len(r.Topics) == 0 {
		return nil, fmt.Errorf("%w\nto place a new group, name its topic with --topic", err)
	} else if err != nil && !errors.Is(err, remote.ErrNoGroup) {
		return nil, err
	}
	p := &Plan{Group: r.Group, Members: len(group.Members), State: r.State, NoEmit: r.NoEmit, Moves: []Move{}}
	switch p.changelog, err = c.Changelog(ctx, r.Group); {
	case remote.Denied(err) && r.State == Undecided:
		return nil, fmt.Errorf("%w\nso the group may have state; if it has none, add --keep-state", err)
	case remote.Denied(err) && r.State == Keep:
	case err != nil:
		return nil, err
	case p.changelog == "" && r.State == Undecided && group.HasState():
		return nil, fmt.Errorf("group %s has state, but there is no topic %s: set KAFKA_CHANGELOG_TOPIC as its service does; if the topic was deleted, add --reset-state or --keep-state",
			c.Full(r.Group), c.Full(c.Naming.Changelog(r.Group)))
	case p.changelog == "":
		p.State = None
	}
	topics := slices.Compact(slices.Sorted(slices.Values(r.Topics)))
	if len(topics) == 0 {
		topics = group.Topics()
	}
	if p.topics = topics; group.Commits[p.changelog] != nil {
		return nil, fmt.Errorf("the state is being moved to more partitions: finish that with `headwater state repartition %s`", r.Group)
	}
	for _, topic := range topics {
		if err := p.add(ctx, c, r, topic, group); err != nil {
			return nil, err
		}
	}
	if _, isOffset := cmp.Or(r.To, &remote.Latest).Offset(); isOffset && len(p.Moves) > 1 {
		return nil, errors.New("an offset belongs to one partition: name it with --partition, and --topic if the group reads several")
	}
	if err := p.checkPlacement(ctx, c); err != nil {
		return nil, err
	} else if p.State == Reset && len(group.Commits) > 0 && slices.ContainsFunc(topics, func(topic string) bool { return group.Commits[topic] == nil }) {
		return nil, fmt.Errorf("state goes with the topics that the listener reads: name those of %q with --topic", group.Topics())
	} else if p.State == Reset && len(topics) > 1 {
		return p, p.checkJoined(ctx, c)
	} else if p.State == Reset {
		p.Left = slices.DeleteFunc(group.Topics(), func(topic string) bool { return topic == topics[0] })
	}
	return p, nil
}

// checkJoined refuses commits that the group has kept of a topic which cannot be part of its state.
func (p *Plan) checkJoined(ctx context.Context, c *remote.Cluster) error {
	kept, err := c.Spans(ctx, p.changelog)
	if i := slices.IndexFunc(p.Moves, func(m Move) bool { return int(m.Partition) >= len(kept) }); err == nil && i >= 0 {
		return fmt.Errorf("topic %s has more partitions than the state: name the topics that the listener reads with --topic", p.Moves[i].Topic)
	}
	return err
}

func (p *Plan) add(ctx context.Context, c *remote.Cluster, r Request, topic string, group remote.Group) error {
	commits, to := group.Commits[topic], *cmp.Or(r.To, new(remote.Position))
	spans, err := c.Spans(ctx, topic)
	if err != nil {
		return err
	}
	if spans, err = spans.Only(r.Partitions); err != nil {
		return fmt.Errorf("%s: %w", topic, err)
	}
	rest, err := c.From(ctx, topic, spans, to)
	if err != nil {
		return err
	}
	for _, partition := range spans.Partitions() {
		move := Move{Topic: topic, Partition: partition, To: rest[partition].Start}
		if offset, ok := to.Offset(); ok && offset != move.To && len(spans) == 1 {
			return fmt.Errorf("offset %d is outside %s/%d, which runs from %d to %d", offset, topic, partition, spans[partition].Start, spans[partition].End)
		}
		if commit, ok := commits[partition]; ok {
			move.From, move.metadata = &commit, group.Metadata[topic][partition]
		}
		if r.To == nil && move.From == nil {
			continue
		} else if r.To == nil {
			move.To = *move.From
		}
		p.Moves = append(p.Moves, move)
	}
	return nil
}

// Explain says what the plan means for the group's state, a sentence a line.
func (p *Plan) Explain() []string {
	const kept = "records that are read again count twice in it, and skipped ones never count"
	switch p.State {
	case Undecided:
		return []string{
			fmt.Sprintf("Group %s has state in %s, which does not move with its commits. Choose:", p.Group, p.changelog),
			"  --reset-state  empties the state of these partitions. With --to earliest it is rebuilt from the topic.",
			"  --keep-state   leaves it: " + kept + ".",
		}
	case Keep:
		return []string{"The state stays as it is: " + kept + "."}
	case Reset:
		lines := []string{"The state of these partitions is emptied, and rebuilt from the records that are read. Their emits are sent again."}
		if p.NoEmit {
			lines[0] = "The state of these partitions is emptied, and rebuilt from the records that are read. Those that the group has handled before emit nothing."
		}
		if slices.ContainsFunc(p.Moves, func(m Move) bool { return m.To > 0 }) {
			lines = append(lines, "Not all of them start at offset 0: what earlier records put in the state, also those lost to retention, does not come back.")
		}
		if len(p.Left) > 0 {
			lines = append(lines, fmt.Sprintf("The commits of %q stay. If the listener reads those too, what they put in the state does not come back.", p.Left))
		}
		return lines
	default:
		return nil
	}
}
