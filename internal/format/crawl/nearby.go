package crawl

import "slices"

// nearbyGeneration is so far below generationSize that the queue still knows the fate of every page that is nearby.
const nearbyGeneration = generationSize / 4

// nearby remembers the ids and addresses of the latest pages and of their companions. Half of each key is enough
// here, since a false match only leaves a companion without a verdict, and so out of kept.
type nearby struct{ young, old map[uint64]struct{} }

func (n *nearby) has(k key) bool {
	_, isYoung := n.young[k.Lo]
	_, isOld := n.old[k.Lo]
	return isYoung || isOld
}

func (n *nearby) note(k key) {
	if k == (key{}) {
		return
	}
	if n.young == nil || len(n.young) == nearbyGeneration {
		n.old = n.young
		n.young = map[uint64]struct{}{}
	}
	n.young[k.Lo] = struct{}{}
}

func (n *nearby) notePage(t *ties) {
	n.note(t.id)
	n.note(t.target.url)
	for _, link := range t.links {
		n.note(link)
	}
}

func (n *nearby) hasPageOf(t *ties) bool {
	return n.has(t.target.url) || slices.ContainsFunc(t.ids(), n.has)
}
