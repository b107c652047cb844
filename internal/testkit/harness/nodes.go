package harness

import (
	"context"
	"errors"
	"slices"
	"strconv"
)

// ThreeBrokers asks for a Private cluster of three Apache Kafka nodes, numbered
// from 1. On the embedded broker it skips the test.
func ThreeBrokers() Option {
	return func(o *options) { o.private, o.nodes = true, 3 }
}

func (k *Kafka) onNode(command string, node int32) {
	k.t.Helper()
	_, err := k.own().(*apache).script(command, strconv.Itoa(int(node)))
	must(k.t, command+" a node", err)
}

// Restartable is Private for a test that restarts a broker under transactions. On
// Apache Kafka it is ThreeBrokers: a lone node of 4.4 can drop a transaction's markers
// as it starts, which leaves the transaction open for good.
func Restartable() Option {
	if Apache() {
		return ThreeBrokers()
	}
	return Private()
}

// Coordinator returns the node that coordinates the group.
func (k *Kafka) Coordinator(group string) (node int32) {
	k.t.Helper()
	Eventually(k.t, "a coordinator", func() bool {
		found := k.Admin.FindGroupCoordinators(k.t.Context(), k.Name(group))[k.Name(group)]
		node = found.NodeID
		return found.Err == nil && node >= 0
	})
	return node
}

// RestartNode stops or kills one of ThreeBrokers, or the embedded broker. It then
// waits for all copies to be in sync again, since Kafka itself promises nothing with
// two of three behind.
func (k *Kafka) RestartNode(node int32, kill bool) {
	k.t.Helper()
	switch {
	case Apache():
		k.onNode(map[bool]string{false: "stop", true: "kill"}[kill], node)
		// A killed node of 4.4 that is back before the others have taken its partitions can tear a transaction.
		retry(k.t, "the cluster to give up on the node", func(ctx context.Context) error {
			brokers, err := k.Admin.ListBrokers(ctx)
			if slices.Contains(brokers.NodeIDs(), node) {
				return errors.New("it is still listed")
			}
			return err
		})
		k.onNode("start", node)
	case kill:
		k.KillBroker()
		k.StartBroker()
	default:
		k.RestartBroker()
	}
	retry(k.t, "all copies to be in sync", func(ctx context.Context) error {
		topics, err := k.Admin.ListTopicsWithInternal(ctx)
		for _, topic := range topics {
			for _, p := range topic.Partitions {
				if len(p.ISR) < len(p.Replicas) {
					return errors.New(topic.Topic + " is not")
				}
			}
		}
		return err
	})
}
