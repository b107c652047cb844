package cluster_test

import (
	"testing"

	"github.com/headwater/headwater/internal/kafka/cluster"
)

func TestNearestFindsSlipsAndNoOtherTopics(t *testing.T) {
	topics := []string{"in", "orders", "orders-dlt", "shop.order-lines"}
	for name, want := range map[string]string{
		"ordres": "orders", "order": "orders", "SHOP_ORDER_LINES": "shop.order-lines",
		"orders": "", "offers.eu": "", "on": "",
	} {
		if got := cluster.Nearest(name, topics); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
