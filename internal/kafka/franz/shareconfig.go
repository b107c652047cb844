package franz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
)

// defaultDeliveryLimit is Kafka's, for a client that may not ask.
const defaultDeliveryLimit = 5

// configure gives the group what a consumer would have as its own settings. Where it may not, the
// group's owner must have: by Kafka's defaults a share group skips its backlog and reads aborted records.
func (s *sharer) configure(ctx context.Context) error {
	client, err := s.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, client)
	if err != nil {
		return classify(err)
	} else if !renewsLocks(versions) {
		return kafka.WithKind(kafka.ErrInvalid, errors.New("share groups need brokers of Kafka 4.2 or later"))
	}
	wanted := map[string]string{"share.auto.offset.reset": "earliest", "share.isolation.level": "read_committed"}
	if s.share.FromLatest {
		wanted["share.auto.offset.reset"] = "latest"
	}
	refused := alterGroupConfig(ctx, client, s.share.Group, wanted)
	if refused != nil && !errors.Is(refused, kafka.ErrUnauthorized) {
		return refused
	}
	config, err := describeConfig(ctx, client, kmsg.ConfigResourceTypeGroupConfig, s.share.Group)
	if err != nil && !errors.Is(err, kafka.ErrUnauthorized) {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if refused != nil && config[name] != wanted[name] {
			return fmt.Errorf("it needs %s=%s; allow AlterConfigs on the group, or have its owner set that and allow DescribeConfigs: %w", name, wanted[name], refused)
		}
	}
	limit := config["share.delivery.count.limit"]
	if limit == "" {
		limit = brokerDeliveryLimit(ctx, client)
	}
	s.deliveryLimit, _ = strconv.Atoi(limit)
	s.deliveryLimit = cmp.Or(s.deliveryLimit, defaultDeliveryLimit)
	return nil
}

// brokerDeliveryLimit is empty if the client may not know.
func brokerDeliveryLimit(ctx context.Context, client *kgo.Client) string {
	cluster, err := metadataOf().RequestWith(ctx, client)
	if err != nil || len(cluster.Brokers) == 0 {
		return ""
	}
	config, _ := describeConfig(ctx, client, kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(cluster.Brokers[0].NodeID)))
	return config["group.share.delivery.count.limit"]
}

func alterGroupConfig(ctx context.Context, client *kgo.Client, name string, config map[string]string) error {
	group := kmsg.NewIncrementalAlterConfigsRequestResource()
	group.ResourceType, group.ResourceName = kmsg.ConfigResourceTypeGroupConfig, name
	for name, value := range config {
		group.Configs = append(group.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Op: kmsg.IncrementalAlterConfigOpSet, Value: &value})
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = append(request.Resources, group)
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return classify(err)
	}
	altered, err := only(response.Resources)
	return classify(cmp.Or(err, kerr.ErrorForCode(altered.ErrorCode)))
}

func describeConfig(ctx context.Context, client *kgo.Client, kind kmsg.ConfigResourceType, name string) (map[string]string, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name})
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, classify(err)
	}
	described, err := only(response.Resources)
	config := map[string]string{}
	for _, entry := range described.Configs {
		if entry.Value != nil {
			config[entry.Name] = *entry.Value
		}
	}
	return config, classify(cmp.Or(err, kerr.ErrorForCode(described.ErrorCode)))
}

func renewsLocks(versions *kmsg.ApiVersionsResponse) bool {
	for _, key := range versions.ApiKeys {
		if key.ApiKey == kmsg.ShareAcknowledge.Int16() {
			return key.MaxVersion >= 2
		}
	}
	return false
}
