package allowance

import (
	"runtime/debug"
	"testing"
)

const mib, gib = 1 << 20, 1 << 30

func TestHeapFollowsTheTightestLimit(t *testing.T) {
	for _, c := range []struct {
		name      string
		limits    Limits
		usedCores int
		want      int64
	}{
		{"a whole machine", Limits{Machine: 64 * gib}, 8, 32 * gib},
		{"a quarter of its cores", Limits{Machine: 64 * gib}, 2, 8 * gib},
		{"a small cgroup", Limits{Machine: 64 * gib, Cgroup: 512 * mib}, 8, 384 * mib},
		{"a cgroup larger than the machine", Limits{Machine: 8 * gib, Cgroup: 64 * gib}, 8, 4 * gib},
		{"nothing known", Limits{}, 8, gib},
	} {
		if got := c.limits.heap(c.usedCores, 8); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestOriginsStayWithinGosLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(288 * mib))
	if got := ForOrigins(2, 0); got != 64*mib {
		t.Errorf("got %d", got)
	}
	if got := ForOrigins(2, 96*mib); got != 128*mib {
		t.Errorf("with extra memory: got %d", got)
	}
	if got := ForOrigins(64, 0); got != 32*mib {
		t.Errorf("with too many workers: got %d", got)
	}
}
