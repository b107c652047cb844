package app

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/cluster"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/topology"
)

// kafkaSettings are the KAFKA_* variables. Others with that prefix are left
// alone: Kubernetes injects some for a Service named kafka.
type kafkaSettings struct {
	Brokers            brokerList `default:"localhost:9092"`
	Prefix             string
	ClientID           string        `envconfig:"CLIENT_ID"`
	GroupProtocol      string        `split_words:"true" default:"classic"`
	SessionTimeout     time.Duration `split_words:"true" default:"15s"`
	TransactionTimeout time.Duration `split_words:"true" default:"10s"`
	CreateTopics       bool          `split_words:"true" default:"true"`
	Partitions         int           `default:"12"`
	ReplicationFactor  int           `split_words:"true"`

	properties map[string]string
}

const (
	kip848         = "consumer"
	propertyPrefix = "KAFKA_PROPERTY_"
)

type brokerList []string

func (b *brokerList) Decode(text string) error {
	for i, broker := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		// Listener addresses are often pasted with their protocol.
		address := broker
		if len(broker) > len("plaintext://") && strings.EqualFold(broker[:len("plaintext://")], "plaintext://") {
			address = broker[len("plaintext://"):]
		}
		if !strings.Contains(address, ":") {
			address += ":9092"
		}
		host, port, err := net.SplitHostPort(address)
		if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || host == "" || strings.ContainsAny(host, `/@"'`) {
			return fmt.Errorf("entry %d is not HOST:PORT", i+1)
		}
		*b = append(*b, address)
	}
	if len(*b) == 0 {
		return errors.New("want HOST:PORT, separated by commas")
	}
	return nil
}

func (k *kafkaSettings) check(c *checker, vars environ.Vars) {
	c.oneOf("KAFKA_GROUP_PROTOCOL", &k.GroupProtocol, "classic", kip848)
	within(c, "KAFKA_SESSION_TIMEOUT", k.SessionTimeout, time.Second, time.Hour)
	within(c, "KAFKA_TRANSACTION_TIMEOUT", k.TransactionTimeout, time.Second, 15*time.Minute)
	within(c, "KAFKA_PARTITIONS", k.Partitions, 1, 100_000)
	within(c, "KAFKA_REPLICATION_FACTOR", k.ReplicationFactor, 0, 100)
	if k.Prefix = strings.TrimSpace(k.Prefix); k.Prefix != "" {
		if err := topology.CheckName("prefix", k.Prefix); err != nil {
			c.add("KAFKA_PREFIX", err)
		}
	}

	if k.ClientID == "" {
		// In Kubernetes the host is the pod, so this shows who owns a partition.
		host, _ := os.Hostname()
		k.ClientID = host + "-" + strconv.Itoa(os.Getpid())
	}
	k.properties = map[string]string{"client.id": k.ClientID}
	for name, value := range vars {
		suffix, ok := strings.CutPrefix(name, propertyPrefix)
		if !ok {
			continue
		}
		property := strings.NewReplacer("__", "_", "_", ".").Replace(strings.ToLower(suffix))
		k.properties[property] = value
		if err := client.CheckProperty(property, value); err != nil {
			c.add(name, environ.Redact(err, value))
		} else if k.GroupProtocol == kip848 && (property == "heartbeat.interval.ms" || property == "partition.assignment.strategy") {
			c.add(name, errors.New("with KAFKA_GROUP_PROTOCOL=consumer the broker sets this"))
		}
	}
}

func (s *settings) cluster(log *zap.Logger) cluster.Settings {
	k := s.Kafka
	return cluster.Settings{
		Client:            client.Config{Brokers: k.Brokers, Properties: k.properties, Log: log},
		Prefix:            k.Prefix,
		CreateTopics:      k.CreateTopics,
		Partitions:        k.Partitions,
		ReplicationFactor: k.ReplicationFactor,
	}
}
