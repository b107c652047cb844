package franz

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// sharer implements kafka.Sharer. The library accepts whatever has no verdict at the next poll, so
// every record gets one before that.
type sharer struct {
	*connector
	share   kafka.Share
	decoder *decoder
	// client is nil until the group is joined.
	client *kgo.Client
	held   []*kgo.Record
	// deliveryLimit is how often the broker delivers a record before it archives it.
	deliveryLimit int
	// stopRenewing returns once the held records' locks are no longer being renewed.
	stopRenewing func()
}

// NewSharer makes a member of a share group.
func (c Client) NewSharer(config kafka.Config, share kafka.Share) (kafka.Sharer, error) {
	connector, err := c.connector(config)
	if err != nil {
		return nil, err
	}
	return &sharer{connector: connector, share: share, decoder: newDecoder(false), stopRenewing: func() {}}, nil
}

// Join sets the group's configuration, where a share group has what a consumer would.
func (s *sharer) Join(ctx context.Context) (err error) {
	if err := s.configure(ctx); err != nil {
		return fmt.Errorf("setting up share group %s: %w", s.share.Group, err)
	}
	s.client, err = s.newClient(
		kgo.ShareGroup(s.share.Group), kgo.ConsumeTopics(s.share.Topics...), kgo.FetchMaxWait(s.fetchWait),
		kgo.ShareMaxRecords(int32(s.share.MaxRecords)), kgo.ShareMaxRecordsStrict(),
		kgo.ShareAckCallback(func(_ *kgo.Client, results kgo.ShareAckResults) {
			if err := results.Error(); err != nil {
				s.Log.Warn("an acknowledgement failed, so its records will be delivered again", zap.Error(err))
			}
		}),
	)
	return err
}

// Poll waits for records.
func (s *sharer) Poll(ctx context.Context) (records []*record.Record, failed error) {
	s.settle()
	fetches := s.client.PollRecords(ctx, s.share.MaxRecords)
	fetches.EachError(func(_ string, _ int32, err error) {
		switch err = classify(err); {
		case errors.Is(err, kerr.GroupIDNotFound):
			failed = kafka.WithKind(kafka.ErrInvalid, fmt.Errorf("%s is the name of a consumer group; give the share group another: %w", s.share.Group, err))
		case s.Fatal(err):
			failed = err
		case ctx.Err() == nil:
			s.Log.Warn("kafka client notice", zap.String("while", "fetching for the share group"), zap.Error(err))
		}
	})
	s.held = fetches.Records()
	s.decoder.slab.Begin(len(s.held))
	for _, r := range s.held {
		records = append(records, s.decoder.record(record.TopicPartition{Topic: r.Topic, Partition: r.Partition}, r))
	}
	if len(records) > 0 {
		s.renew(s.held)
	}
	return records, failed
}

// renew keeps the locks of the records that have no verdict yet.
func (s *sharer) renew(held []*kgo.Record) {
	var renewing sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	s.stopRenewing = func() {
		cancel()
		renewing.Wait()
	}
	interval := max(time.Until(held[0].AcquisitionDeadline())/3, 100*time.Millisecond)
	renewing.Go(func() {
		for clock.Sleep(ctx, interval) {
			s.client.MarkAcks(kgo.AckRenew, held...)
		}
	})
}

// Deliveries counts this one too.
func (s *sharer) Deliveries(index int) (count, limit int) {
	return int(s.held[index].DeliveryCount()), s.deliveryLimit
}

// Accept finishes a record.
func (s *sharer) Accept(index int) { s.held[index].Ack(kgo.AckAccept) }

// settle relies on a record's first verdict standing.
func (s *sharer) settle() {
	if s.stopRenewing(); len(s.held) > 0 {
		s.client.MarkAcks(kgo.AckRelease, s.held...)
	}
	s.held = nil
}

// Close leaves the group.
func (s *sharer) Close(ctx context.Context) error {
	if s.client == nil {
		return nil
	}
	defer s.client.Close()
	s.settle()
	return s.client.FlushAcks(ctx)
}
