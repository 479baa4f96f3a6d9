package cc

import (
	"sync"

	"github.com/robotsieve/robotsieve/internal/hashset"
)

// A link says that the captures of one address rest on another address, or on a digest. Both are hashes.
type link struct{ from, to uint64 }

// gaps tells which addresses lack a record that could not be had, their own or one that they lead to.
// Its methods are safe for concurrent use.
type gaps struct {
	mu      sync.Mutex
	links   []link
	lacking hashset.Set
}

func (g *gaps) link(from, to uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.links = append(g.links, link{from, to})
}

func (g *gaps) lack(key uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lacking.Add(key)
}

// spread follows the links backwards, and returns all that lack something.
func (g *gaps) spread() *hashset.Set {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lacking.Settle()
	for known := 0; known < g.lacking.Len(); g.lacking.Settle() {
		known = g.lacking.Len()
		for _, l := range g.links {
			if g.lacking.Has(l.to) {
				g.lacking.Add(l.from)
			}
		}
	}
	return &g.lacking
}
