package harness

import "strconv"

// ThreeBrokers asks for a Private cluster of three Apache Kafka nodes, numbered
// from 1. On the embedded broker it skips the test.
func ThreeBrokers() Option {
	return func(o *options) { o.private, o.nodes = true, 3 }
}

// StopNode shuts one of ThreeBrokers down gracefully.
func (k *Kafka) StopNode(node int32) { k.t.Helper(); k.onNode("stop", node) }

// KillNode ends one of ThreeBrokers with SIGKILL.
func (k *Kafka) KillNode(node int32) { k.t.Helper(); k.onNode("kill", node) }

// StartNode brings one of ThreeBrokers back with its data.
func (k *Kafka) StartNode(node int32) { k.t.Helper(); k.onNode("start", node) }

func (k *Kafka) onNode(command string, node int32) {
	k.t.Helper()
	_, err := k.own().(*apache).script(command, strconv.Itoa(int(node)))
	must(k.t, command+" a node", err)
}
