package app

import "testing"

func TestTheHeapGrowsByWhatACycleHasToScan(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct{ live, scanned, want uint64 }{{0, 0, 500}, {10, 1, 200}, {25, 12, 200}, {96, 90, 100}, {1000, 1000, 100}, {200, 100, 50}, {4000, 100, 30}} {
		if got := growthPercent(c.live*mib, c.scanned*mib); got != c.want {
			t.Errorf("%d MiB with %d to scan grow by %d%%, want %d%%", c.live, c.scanned, got, c.want)
		}
	}
}
