package shadow

import "github.com/headwater/headwater/internal/kafka/cluster"

// Undiverted returns a cluster's settings and admin as production has them, and the name that one of the service's groups really
// has. That is how a shadow reads both sides' outputs. Nothing may be written through it. Production gets back what it gave.
func Undiverted(c *cluster.Cluster, group string) (*cluster.Cluster, string) {
	client, is := c.Client.(*Client)
	if !is {
		return c, group
	}
	plain := &cluster.Cluster{Settings: c.Settings, Admin: *client.admin.Load()}
	plain.Client, plain.CreateTopics = client.inner, false
	return plain, client.copyOf(group)
}
