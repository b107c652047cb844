//go:build cgo

package confluent

import (
	"errors"

	"github.com/headwater/headwater/internal/kafka"
)

// Client implements [kafka.Client].
type Client struct{}

// NewAdmin makes an admin client.
func (Client) NewAdmin(c kafka.Config) (kafka.Admin, error) {
	a, err := newAdmin(c)
	if err != nil {
		return nil, err
	}
	return a, nil
}

// NewMember makes a consumer that joins its group when it subscribes.
func (Client) NewMember(c kafka.Config, g kafka.Group, l kafka.RebalanceListener) (kafka.Member, error) {
	m, err := newMember(c, g, l)
	if err != nil {
		return nil, err
	}
	return m, nil
}

// NewReader makes a consumer outside any group.
func (Client) NewReader(c kafka.Config, group, topic string) (kafka.Reader, error) {
	r, err := newReader(c, group, topic)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// NewSharer fails, because confluent-kafka-go has no share consumer.
func (Client) NewSharer(kafka.Config, kafka.Share) (kafka.Sharer, error) {
	return nil, kafka.WithKind(kafka.ErrInvalid, errors.New("listener.ShareGroup needs the franz-go client; build with `-tags franz` or CGO_ENABLED=0"))
}

// NewProducer makes an idempotent producer.
func (Client) NewProducer(c kafka.Config, o kafka.ProducerOptions) (kafka.Producer, error) {
	p, err := newProducer(c, o, "")
	if err != nil {
		return nil, err
	}
	return p, nil
}
