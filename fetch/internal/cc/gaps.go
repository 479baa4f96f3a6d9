package cc

import "sync"

// A link says that the captures of one address rest on another address, or on a digest. Both are hashes.
type link struct{ from, to uint64 }

// gaps tells which addresses lack a record that could not be had, their own or one that they lead to.
// Its methods are safe for concurrent use.
type gaps struct {
	mu      sync.Mutex
	links   []link
	lacking hashSet
}

func (g *gaps) link(from, to uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.links = append(g.links, link{from, to})
}

func (g *gaps) lack(key uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lacking.add(key)
}

// spread follows the links backwards, and returns all that lack something.
func (g *gaps) spread() *hashSet {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lacking.settle()
	for known := 0; known < g.lacking.settled; g.lacking.settle() {
		known = g.lacking.settled
		for _, l := range g.links {
			if g.lacking.has(l.to) {
				g.lacking.add(l.from)
			}
		}
	}
	return &g.lacking
}
