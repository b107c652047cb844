package shadow

import (
	"context"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// toWrite returns the topic that takes another's records, with the same facts.
func (c *Client) toWrite(topic *record.Topic) *record.Topic {
	found, is := c.copies.Load(topic.Name)
	if !is {
		found, _ = c.copies.LoadOrStore(topic.Name, &record.Topic{Name: c.copyOf(topic.Name), Cluster: topic.Cluster})
	}
	own := found.(*record.Topic)
	if topic.Known() && (!own.Known() || own.Facts() != topic.Facts()) {
		own.Learn(topic.Facts())
	}
	return own
}

func (c *Client) options(o kafka.ProducerOptions) kafka.ProducerOptions {
	o.Topics = each(o.Topics, func(topic *record.Topic) *record.Topic {
		if topic.Name == "" {
			// It only stands for a limit.
			return topic
		}
		return c.toWrite(topic)
	})
	return o
}

// divert returns the records for the shadow's topics, and what tells the given ones how those have fared.
func (c *Client) divert(ctx context.Context, outs []*record.Out) (diverted []*record.Out, report func(), _ error) {
	slab := make([]record.Out, len(outs))
	for i, out := range outs {
		slab[i] = record.Out{Partition: out.Partition, Change: out.Change, Stored: out.Stored, Key: out.Key, Value: out.Value, Headers: out.Headers, Millis: out.Millis}
		if i > 0 && out.Topic == outs[i-1].Topic {
			slab[i].Topic = slab[i-1].Topic
		} else if err := c.makeCopy(ctx, out.Topic.Name); err != nil {
			return nil, nil, err
		} else {
			slab[i].Topic = c.toWrite(out.Topic)
		}
		diverted = append(diverted, &slab[i])
	}
	return diverted, func() {
		for i, out := range outs {
			out.Stored, out.Next = slab[i].Stored, slab[i].Next
		}
	}, nil
}

// atomicProducer implements kafka.AtomicProducer.
type atomicProducer struct {
	of    *Client
	inner kafka.AtomicProducer
}

func (p atomicProducer) Send(ctx context.Context, outs []*record.Out) error {
	diverted, report, err := p.of.divert(ctx, outs)
	if err != nil {
		return err
	}
	defer report()
	return p.inner.Send(ctx, diverted)
}

func (p atomicProducer) Close() { p.inner.Close() }

// producer implements kafka.Producer.
type producer struct {
	atomicProducer
	plain kafka.Producer
}

func (p producer) Broken() bool { return p.plain.Broken() }

// transactor implements kafka.Transactor.
type transactor struct {
	of    *Client
	inner kafka.Transactor
}

func (t transactor) Commit(ctx context.Context, outs []*record.Out, p kafka.Positions) error {
	diverted, report, err := t.of.divert(ctx, outs)
	if err != nil {
		return err
	}
	defer report()
	own := kafka.Positions{Commits: commits(p.Commits, t.of.toRead), Owned: p.Owned}
	own.Written = func() {
		if report(); p.Written != nil {
			p.Written()
			copy(own.Commits, commits(p.Commits, t.of.toRead))
		}
	}
	return t.inner.Commit(ctx, diverted, own)
}

func (t transactor) Broken() bool { return t.inner.Broken() }

func (t transactor) Close() { t.inner.Close() }
