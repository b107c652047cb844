package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/kafka/connection"
	"github.com/headwater/headwater/internal/plan"
)

// Config says what to connect to.
type Config struct {
	// Cluster is "" for the default one.
	Cluster string
	// Brokers, if set, replaces the cluster's BROKERS variable.
	Brokers string
	// Timeout bounds each wait for the cluster.
	Timeout time.Duration
	// Progress is told how far long work has come.
	Progress func(what string, done, total int64)
}

// Cluster is a connection to one cluster.
type Cluster struct {
	Naming plan.Naming
	Config
	Client *kgo.Client
	Admin  *kadm.Client

	shared  sharedSettings
	options []kgo.Opt
}

// sharedSettings are the KAFKA_* variables that hold for all clusters.
type sharedSettings struct {
	Prefix            string
	CreateTopics      bool  `split_words:"true" default:"true"`
	ReplicationFactor int16 `split_words:"true"`
}

// Connect returns a cluster that has answered.
func Connect(ctx context.Context, cfg Config) (*Cluster, error) {
	brokersVariable := "KAFKA_BROKERS"
	if cfg.Cluster != "" {
		brokersVariable = "KAFKA_" + strings.ToUpper(cfg.Cluster) + "_BROKERS"
	}
	vars := environ.Read()
	if cfg.Brokers != "" {
		vars[brokersVariable] = cfg.Brokers
	}
	if !slices.Contains(connection.Clusters(vars), cfg.Cluster) {
		return nil, fmt.Errorf("%s: required, because the name is on cluster %s", brokersVariable, cfg.Cluster)
	}
	c := &Cluster{Config: cfg}
	settings, mistakes := connection.Load(vars, cfg.Cluster)
	mistakes = append(mistakes, vars.Load("KAFKA", &c.shared)...)
	if c.shared.Prefix = strings.TrimSpace(c.shared.Prefix); c.shared.Prefix != "" {
		mistakes = append(mistakes, plan.CheckName("KAFKA_PREFIX", c.shared.Prefix))
	}
	naming, misnamed := plan.LoadNaming(vars)
	c.Naming, mistakes = naming, append(mistakes, misnamed...)
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	security, err := securityOptions(settings, vars)
	if err != nil {
		return nil, err
	}
	c.options = append(security,
		kgo.SeedBrokers(settings.Brokers...),
		kgo.ClientID("headwater"),
		kgo.DisableClientMetrics(),
		kgo.RetryTimeout(cfg.Timeout),
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.FetchMaxWait(500*time.Millisecond),
	)
	if c.Client, err = kgo.NewClient(c.options...); err != nil {
		return nil, err
	}
	c.Admin = kadm.NewClient(c.Client)
	if err := c.Within(ctx, c.Client.Ping); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot connect to %s: %w\ncheck %s and the TLS and SASL settings; `headwater dev` and `headwater broker` start a local broker",
			strings.Join(settings.Brokers, ","), err, brokersVariable)
	}
	return c, nil
}

// Close disconnects.
func (c *Cluster) Close() { c.Client.Close() }

// Full returns the name that a topic or group has on the cluster.
func (c *Cluster) Full(name string) string { return c.shared.Prefix + name }

// Short undoes Full, and reports whether the name has the prefix at all.
func (c *Cluster) Short(full string) (string, bool) { return strings.CutPrefix(full, c.shared.Prefix) }

// Within runs one step with the timeout.
func (c *Cluster) Within(ctx context.Context, step func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	err := step(bounded)
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return fmt.Errorf("no answer within %s (see --timeout): %w", c.Timeout, err)
	}
	return err
}

func (c *Cluster) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(c.options, options)...)
}
