package main

import "testing"

func TestGrowthPercent(t *testing.T) {
	for _, c := range []struct {
		live uint64
		want int
	}{{0, 1200}, {48 << 20, 100}, {96 << 20, 50}, {8 << 30, 25}} {
		if got := growthPercent(c.live, 48<<20); got != c.want {
			t.Errorf("%d live bytes may grow by %d%%, want %d%%", c.live, got, c.want)
		}
	}
}
