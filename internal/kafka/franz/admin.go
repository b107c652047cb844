package franz

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
)

// requestTimeout bounds each admin request. Callers try again.
const requestTimeout = 5 * time.Second

// admin implements [kafka.Admin].
type admin struct {
	client *kgo.Client
	// trouble is why the last connection failed, until one succeeds.
	trouble atomic.Pointer[error]
}

// NewAdmin makes an admin client.
func (c Client) NewAdmin(config kafka.Config) (kafka.Admin, error) {
	connector, err := c.connector(config)
	if err != nil {
		return nil, err
	}
	a := &admin{}
	if a.client, err = connector.newClient(kgo.WithHooks(a)); err != nil {
		return nil, err
	}
	return a, nil
}

// OnBrokerConnect is the library's hook.
func (a *admin) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil {
		a.trouble.Store(nil)
	} else if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
		a.trouble.Store(&err)
	}
}

// Close ends the requests in progress.
func (a *admin) Close() { a.client.Close() }

// ask makes one request, given as its RequestWith method. The response may be partial
// after an error, or nil.
func ask[R kmsg.Response](ctx context.Context, a *admin, request func(context.Context, kmsg.Requestor) (R, error)) (R, error) {
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := request(bounded, a.client)
	if trouble := a.trouble.Load(); trouble != nil && errors.Is(err, context.DeadlineExceeded) {
		// A timeout says nothing. The connection's own error is the likely cause,
		// but may be old, so it counts only as text.
		err = errors.New((*trouble).Error())
	}
	return response, classify(err)
}

// metadataOf asks about all topics if there is none.
func metadataOf(topics ...string) *kmsg.MetadataRequest {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return request
}

// Topics lists the topics that the client may see.
func (a *admin) Topics(ctx context.Context) (names []string, err error) {
	response, err := ask(ctx, a, metadataOf().RequestWith)
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		if t.Topic != nil {
			names = append(names, *t.Topic)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Partitions counts the partitions of each topic; 0 if it does not exist.
func (a *admin) Partitions(ctx context.Context, topics []string) (map[string]int32, error) {
	counts := map[string]int32{}
	if len(topics) == 0 {
		return counts, nil
	}
	response, err := ask(ctx, a, metadataOf(topics...).RequestWith)
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		if t.Topic == nil {
			continue
		}
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil, fmt.Errorf("describing topic %s: %w", *t.Topic, classify(err))
		}
		counts[*t.Topic] = int32(len(t.Partitions))
	}
	return counts, nil
}

// TopicID is empty if the broker has none.
func (a *admin) TopicID(ctx context.Context, topic string) (string, error) {
	t, err := a.describeTopic(ctx, topic)
	if err != nil {
		return "", err
	}
	return topicIDOf(t.TopicID), nil
}

func (a *admin) describeTopic(ctx context.Context, topic string) (kmsg.MetadataResponseTopic, error) {
	response, err := ask(ctx, a, metadataOf(topic).RequestWith)
	var t kmsg.MetadataResponseTopic
	if err == nil {
		t, err = only(response.Topics)
	}
	if err == nil {
		err = classify(kerr.ErrorForCode(t.ErrorCode))
	}
	if err != nil {
		return t, fmt.Errorf("describing topic %s: %w", topic, err)
	}
	return t, nil
}

// TopicConfig returns a topic's properties, defaults included.
func (a *admin) TopicConfig(ctx context.Context, topic string) (map[string]string, error) {
	entries, err := a.configEntries(ctx, topic)
	if err != nil {
		return nil, err
	}
	config := map[string]string{}
	for _, entry := range entries {
		if entry.Value != nil {
			config[entry.Name] = *entry.Value
		}
	}
	return config, nil
}

func (a *admin) configEntries(ctx context.Context, topic string) ([]kmsg.DescribeConfigsResponseResourceConfig, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}}
	response, err := ask(ctx, a, request.RequestWith)
	var resource kmsg.DescribeConfigsResponseResource
	if err == nil {
		resource, err = only(response.Resources)
	}
	if err == nil {
		err = classify(refusal(resource.ErrorCode, resource.ErrorMessage))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the configuration of topic %s: %w", topic, err)
	}
	return resource.Configs, nil
}

// Create makes a topic, unless another replica just has.
func (a *admin) Create(ctx context.Context, topic string, partitions, replicationFactor int, config map[string]string) error {
	wanted := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: int32(partitions), ReplicationFactor: int16(replicationFactor)}
	for name, value := range config {
		wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.TimeoutMillis = append(request.Topics, wanted), int32(requestTimeout.Milliseconds())
	response, err := ask(ctx, a, request.RequestWith)
	var created kmsg.CreateTopicsResponseTopic
	if err == nil {
		created, err = only(response.Topics)
	}
	if err == nil {
		err = classify(refusal(created.ErrorCode, created.ErrorMessage))
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("creating topic %s: %w", topic, err)
	}
	return nil
}

// only returns the answer to a request about one thing.
func only[T any](answers []T) (none T, _ error) {
	if len(answers) != 1 {
		return none, fmt.Errorf("the broker gave %d answers to one question", len(answers))
	}
	return answers[0], nil
}
