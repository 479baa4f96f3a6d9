package pipeline

import (
	"cmp"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
)

// assign gives each input, largest first, to the shard with the fewest bytes so
// far. It returns the inputs in that order, and each one's shard.
func assign(inputs []audit.Input, shards int) (order, shardOf []int) {
	order = make([]int, len(inputs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(inputs[b].Size, inputs[a].Size) })

	shardOf = make([]int, len(inputs))
	loads := make([]int64, max(min(shards, len(inputs)), 1))
	for _, i := range order {
		shardOf[i] = slices.Index(loads, slices.Min(loads))
		loads[shardOf[i]] += max(inputs[i].Size, 1)
	}
	return order, shardOf
}

// mine returns the inputs of this process, largest first.
func (p *plan) mine() []int {
	order, shardOf := assign(p.record.Inputs, p.job.Shards)
	return slices.DeleteFunc(order, func(i int) bool { return shardOf[i] != p.job.Shard })
}
