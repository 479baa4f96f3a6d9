package policy

import (
	"context"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/internal/rows"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// stride is how many rows take each step together. A step asks for the memory that the next one reads.
const stride = 256

// A sitting is the deciding of one batch.
type sitting struct {
	*judge
	rows    *Rows
	rulings rulingSet

	// These are for the rows of one stride.
	start   int
	origins []robotsindex.Origin
	paths   [stride]string
	numbers [stride]uint32
}

// DecideRows fills in the verdicts. It is much faster than Decide for each row.
func (d *Decider) DecideRows(ctx context.Context, batch *Rows) error {
	n := len(batch.URLs)
	batch.Index = buffers.Resize(batch.Index, n)
	batch.CapturedAt = buffers.Resize(batch.CapturedAt, n)
	batch.Origins = buffers.Resize(batch.Origins, n)
	batch.Rulings = batch.Rulings[:0]
	batch.Grounds = batch.Grounds[:0]
	batch.Twins = map[int]string{}

	s := &sitting{judge: d.newJudge(), rows: batch}
	defer s.history.Release()
	s.clerk = d.slotTable().hire()
	defer s.clerk.release()
	s.briefs = &[briefCount]brief{}
	s.matched = batch.Matched[:0]

	numbers := rows.NumbersOf(batch)
	if numbers != nil {
		numbers.Roll = s.clerk.table.roll
		numbers.ByRow = buffers.Resize(numbers.ByRow, n)
	}

	for ; s.start < n && s.history.Err() == nil; s.start += stride {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.origins = batch.Origins[s.start:min(s.start+stride, n)]
		s.split()
		s.findSlots()
		s.decideAll()
		if numbers != nil {
			copy(numbers.ByRow[s.start:], s.numbers[:])
		}
	}

	batch.Matched = s.matched
	return s.history.Err()
}

func (s *sitting) split() {
	const lead = 16
	urls := s.rows.URLs[s.start:]
	for i := range s.origins {
		if i+lead < len(urls) && urls[i+lead] != "" {
			prefetch.Line(&buffers.Bytes(urls[i+lead])[len(urls[i+lead])-1])
		}
		origin, path, _ := weburl.Split(urls[i])
		s.paths[i] = path
		s.origins[i] = robotsindex.NewOrigin(origin)
		prefetch.Line(s.clerk.table.entry(&s.origins[i], 0))
	}
}

// findSlots guesses the number of each origin, and fills slots for those that are new.
func (s *sitting) findSlots() {
	var room [stride]int32
	missing := room[:0]
	for i := range s.origins {
		s.numbers[i] = s.clerk.table.guess(&s.origins[i])
		if s.numbers[i] == 0 {
			missing = append(missing, int32(i))
		}
	}
	if len(missing) == 0 {
		return
	}

	for n := -robotsindex.Lead; n < len(missing); n++ {
		// Expect acts on an origin some calls later, so the last one is repeated.
		s.history.Expect(s.origins[missing[min(n+robotsindex.Lead, len(missing)-1)]])
		if n >= 0 {
			s.numbers[missing[n]] = s.numberOf(int(missing[n]))
		}
	}
}

// numberOf finds or fills the slot of a row's origin. It returns 0 if there is no room.
func (s *sitting) numberOf(i int) uint32 {
	table := s.clerk.table
	origin := &s.origins[i]
	if number := table.find(origin); number != 0 {
		return number
	}

	number := s.clerk.numberOrigin(origin.Name)
	if number == 0 {
		return 0
	}
	s.fill(table.slot(number), *origin, s.rows.Times[s.start+i])
	// What was read from a damaged index must not serve another goroutine.
	if s.history.Err() == nil {
		table.publish(origin, number)
	}
	return number
}

// slotOf checks the guess at a row's number.
func (s *sitting) slotOf(i int) *slot {
	table := s.clerk.table
	if s.numbers[i] != 0 && !table.slot(s.numbers[i]).isOf(&s.origins[i]) {
		s.numbers[i] = s.numberOf(i)
	}
	if s.numbers[i] == 0 {
		return nil
	}
	return table.slot(s.numbers[i])
}

func (s *sitting) decideAll() {
	batch := s.rows
	var f finding
	for i := range s.origins {
		row := s.start + i
		s.slot = s.slotOf(i)
		s.decide(s.origins[i], s.paths[i], batch.Times[row], batch.Timings[row], &f)

		batch.Index[row] = s.rulings.indexOf(&f.shape, s.Policy, batch)
		batch.CapturedAt[row] = f.capture.Time
		if f.twin != 0 {
			batch.Twins[row] = f.origin
		}
	}
}

// A rulingSet numbers the rulings of a batch.
type rulingSet struct {
	// recent spares most rows the map.
	recent [1 << recentBits]struct {
		shape shape
		place int32 // from 1
	}
	all map[rulingKey]int32
}

const recentBits = 9

// A rulingKey is a shape with its rule by value, since many files have the same rule on the same line.
type rulingKey struct {
	shape shape
	rule  string
	line  int32
}

// indexOf adds the ruling to the batch if it is new.
func (r *rulingSet) indexOf(s *shape, p *Policy, batch *Rows) int32 {
	recent := &r.recent[s.hash()>>(64-recentBits)]
	if recent.place == 0 || recent.shape != *s {
		recent.shape = *s
		recent.place = r.lookUp(s, p, batch) + 1
	}
	return recent.place - 1
}

func (r *rulingSet) lookUp(s *shape, p *Policy, batch *Rows) int32 {
	key := rulingKey{shape: *s}
	if s.rule != nil {
		key.shape.rule = nil
		key.rule = s.rule.Text
		key.line = s.rule.Line
	}
	if index, known := r.all[key]; known {
		return index
	}

	if r.all == nil {
		r.all = map[rulingKey]int32{}
	}
	index := int32(len(batch.Rulings))
	r.all[key] = index
	batch.Rulings = append(batch.Rulings, Ruling{})
	p.spell(s, &batch.Rulings[index])
	batch.Grounds = append(batch.Grounds, s.grounds())
	return index
}

// hash mixes the shape's bytes. Only its high bits are good.
func (s *shape) hash() (sum uint64) {
	for _, word := range (*[unsafe.Sizeof(shape{}) / 8]uint64)(unsafe.Pointer(s)) {
		sum = (sum ^ sum>>32 ^ word) * 0x9e3779b97f4a7c15
	}
	return sum
}
