package rows

import "github.com/robotsieve/robotsieve/internal/buffers"

// The numbers of a roll come in pages, so that a goroutine can give out many without a lock.
const (
	PageBits = 10
	PageSize = 1 << PageBits
)

// A Roll gives origins numbers, by which they can be counted without a second hash table.
// Page 0 stays nil, so the number 0 stands for none. The rows of an origin never have two numbers.
type Roll struct{ Pages []*RollPage }

// A RollPage holds the names of PageSize numbers, or of fewer if they are long.
// One goroutine adds to it, while others may read the names that it has told them of.
type RollPage struct {
	count int
	ends  [PageSize + 1]uint16
	text  [37 << 10]byte
}

// Fits reports whether there is room for a name.
func (p *RollPage) Fits(name string) bool {
	return p.count < PageSize && int(p.ends[p.count])+len(name) <= len(p.text)
}

// Add copies a name that fits, and returns its place in the page.
func (p *RollPage) Add(name string) (place int) {
	start := p.ends[p.count]
	p.count++
	p.ends[p.count] = start + uint16(copy(p.text[start:], name))
	return p.count - 1
}

// Name is the origin at a place.
func (p *RollPage) Name(place int) string {
	return buffers.String(p.text[p.ends[place]:p.ends[place+1]])
}

// Numbers says which number the origin of each row has in a roll.
type Numbers struct {
	Roll  *Roll
	ByRow []uint32
}

// adopt gives a row the number of row i of another batch, or none if that is of another roll.
func (n *Numbers) adopt(row int, other *Numbers, i int) {
	n.ByRow[row] = 0
	if other.Roll == n.Roll {
		n.ByRow[row] = other.ByRow[i]
	}
}

// AskForNumbers has the rows numbered whenever they are decided. Whoever then changes Origins must change the
// numbers too, which is why the rows of other modules have none.
func AskForNumbers(r *Rows) {
	if r.numbers == nil {
		r.numbers = &Numbers{}
	}
}

// NumbersOf returns nil unless they were asked for.
func NumbersOf(r *Rows) *Numbers { return r.numbers }
