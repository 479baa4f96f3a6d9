package batch

import "github.com/robotsieve/robotsieve/internal/buffers"

// The ids of a NameTable come in pages, so that a goroutine can give out many without a lock.
const (
	PageBits = 10
	PageSize = 1 << PageBits
)

// A NameTable gives origins ids, by which they can be counted without a second hash table.
// Page 0 stays nil, so the id 0 stands for none. The rows of an origin never have two ids.
type NameTable struct{ Pages []*NamePage }

// A NamePage holds the names of PageSize ids, or of fewer if they are long.
// One goroutine adds to it, while others may read the names that it has told them of.
type NamePage struct {
	count int
	ends  [PageSize + 1]uint16
	text  [37 << 10]byte
}

// Fits reports whether there is room for a name.
func (p *NamePage) Fits(name string) bool {
	return p.count < PageSize && int(p.ends[p.count])+len(name) <= len(p.text)
}

// Add copies a name that fits, and returns its place in the page.
func (p *NamePage) Add(name string) (place int) {
	start := p.ends[p.count]
	p.count++
	p.ends[p.count] = start + uint16(copy(p.text[start:], name))
	return p.count - 1
}

// Name is the origin at a place.
func (p *NamePage) Name(place int) string {
	return buffers.String(p.text[p.ends[place]:p.ends[place+1]])
}
