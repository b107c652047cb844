package app

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/kafka/connection"
	"github.com/headwater/headwater/internal/kafka/linked"
	"github.com/headwater/headwater/internal/plan"
)

// kafkaSettings are the KAFKA_* variables that hold for all clusters.
type kafkaSettings struct {
	Prefix             string
	ClientID           string        `envconfig:"CLIENT_ID"`
	GroupProtocol      string        `split_words:"true" default:"classic"`
	SessionTimeout     time.Duration `split_words:"true" default:"6s"`
	TransactionTimeout time.Duration `split_words:"true" default:"10s"`
	CreateTopics       bool          `split_words:"true" default:"true"`
	Partitions         int           `default:"12"`
	ReplicationFactor  int           `split_words:"true"`

	naming plan.Naming
	// connections are by cluster name, which is "" for the default one.
	connections map[string]*connection.Settings
}

const kip848 = "consumer"

func (k *kafkaSettings) check(c *checker, vars environ.Vars) {
	c.oneOf("KAFKA_GROUP_PROTOCOL", &k.GroupProtocol, "classic", kip848)
	within(c, "KAFKA_SESSION_TIMEOUT", k.SessionTimeout, time.Second, time.Hour)
	within(c, "KAFKA_TRANSACTION_TIMEOUT", k.TransactionTimeout, time.Second, 15*time.Minute)
	k.checkTopics(c)
	var mistakes []error
	k.naming, mistakes = plan.LoadNaming(vars)
	*c = append(*c, mistakes...)
	if k.ClientID == "" {
		// In Kubernetes the host is the pod, so this shows who owns a partition.
		host, _ := os.Hostname()
		k.ClientID = host + "-" + strconv.Itoa(os.Getpid())
	}

	k.connections = map[string]*connection.Settings{}
	for _, name := range connection.Clusters(vars) {
		k.connections[name] = loadConnection(c, vars, name, k)
	}
}

func (k *kafkaSettings) checkTopics(c *checker) {
	within(c, "KAFKA_PARTITIONS", k.Partitions, 1, 100_000)
	within(c, "KAFKA_REPLICATION_FACTOR", k.ReplicationFactor, 0, 100)
	if k.Prefix = strings.TrimSpace(k.Prefix); k.Prefix != "" {
		if err := plan.CheckName("prefix", k.Prefix); err != nil {
			c.add("KAFKA_PREFIX", err)
		}
	}
}

// topics returns the settings that say how topics are named and created.
func (k *kafkaSettings) topics() cluster.Settings {
	return cluster.Settings{Prefix: k.Prefix, CreateTopics: k.CreateTopics, Partitions: k.Partitions, ReplicationFactor: k.ReplicationFactor}
}

// cluster returns the settings of the cluster with that name.
func (s *settings) cluster(name string, tokens TokenSource, log *zap.Logger) (cluster.Settings, error) {
	k, conn := &s.Kafka, s.Kafka.connections[name]
	all := k.topics()
	all.Client, all.AwaitInputs = linked.Client, !s.Development
	switch {
	case s.rig != nil && s.rig.Client != nil:
		all.Client, all.CreateTopics, conn = s.rig.Client(name), true, k.connections[""]
	case conn == nil:
		return all, fmt.Errorf("KAFKA_%s_BROKERS: required, because a topic is on cluster %s", strings.ToUpper(name), name)
	case conn.NeedsTokenSource() && tokens == nil:
		return all, fmt.Errorf("%sSASL_MECHANISM: OAUTHBEARER needs a module that provides an app.TokenSource", conn.Prefix)
	}
	all.Config = kafka.Config{Brokers: conn.Brokers, Properties: conn.Properties, Tokens: tokens.forCluster(name), Log: log}
	if s.shadow != nil {
		all = s.shadow.Divert(name, all)
	}
	return all, nil
}
