package crawl

import "slices"

// recentGeneration is so far below generationSize that the queue still knows the decision on every page that is nearby.
const recentGeneration = generationSize / 4

// recentPages remembers the ids and addresses of the latest pages and of their companions. Half of each key is enough
// here, since a false match only leaves a companion without a verdict, and so out of kept.
type recentPages struct{ young, old map[uint64]struct{} }

func (n *recentPages) has(k key) bool {
	_, isYoung := n.young[k.Lo]
	_, isOld := n.old[k.Lo]
	return isYoung || isOld
}

func (n *recentPages) add(k key) {
	if k == (key{}) {
		return
	}
	if n.young == nil || len(n.young) == recentGeneration {
		n.old = n.young
		n.young = map[uint64]struct{}{}
	}
	n.young[k.Lo] = struct{}{}
}

func (n *recentPages) addPage(t *refs) {
	n.add(t.id)
	n.add(t.target.url)
	for _, link := range t.links {
		n.add(link)
	}
}

func (n *recentPages) hasPageOf(t *refs) bool {
	return n.has(t.target.url) || slices.ContainsFunc(t.ids(), n.has)
}
