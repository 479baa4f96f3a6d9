package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/pagemeta"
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
	rows       *Rows
	rulings    rulingSet
	precedents precedents

	// These are for the rows of one stride.
	start   int
	origins []robotsindex.Origin
	paths   [stride]string
	numbers [stride]uint32
	rest    []openRow
	cold    []*kind // that the rest will need, and that have no brief
}

// An openRow is one without a precedent.
type openRow struct {
	i         int // in the stride
	slot      *slot
	situation situation
	// general is set if its ruling may serve other rows in its situation.
	general bool
}

// DecideRows fills in the verdicts. It is much faster than Decide for each row.
func (d *Decider) DecideRows(ctx context.Context, batch *Rows) error {
	if err := d.completeTimes(batch); err != nil {
		return err
	}

	err := d.decideURLs(ctx, batch)
	if err != nil || !d.policy.unwrapArchives {
		return err
	}
	return d.decideOriginalRows(ctx, batch)
}

// completeTimes fills in the times and timings that a caller may leave out.
func (d *Decider) completeTimes(batch *Rows) error {
	n := len(batch.URLs)
	if n > 0 && len(batch.Times) == 0 {
		if d.policy.NeedsTime() {
			return errors.New("the rows have no Times, and the policy needs them")
		}
		batch.Times = make([]int64, n)
		batch.Timings = slices.Repeat([]Timing{NoTime}, n)
	}
	if len(batch.Timings) == 0 {
		batch.Timings = slices.Repeat([]Timing{OwnTime}, len(batch.Times))
	}

	if len(batch.Times) != n || len(batch.Timings) != n {
		return fmt.Errorf("there are %d URLs, %d Times and %d Timings: give one of each for every row",
			n, len(batch.Times), len(batch.Timings))
	}
	return nil
}

func (d *Decider) decideURLs(ctx context.Context, batch *Rows) error {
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
	s.briefs = &briefs{}

	numbers := rows.NumbersOf(batch)
	if numbers != nil {
		numbers.Roll = s.clerk.table.roll
		numbers.ByRow = buffers.Resize(numbers.ByRow, n)
	}

	for ; s.start < n && s.err() == nil; s.start += stride {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.origins = batch.Origins[s.start:min(s.start+stride, n)]
		s.split()
		s.findSlots()
		s.followPrecedents()
		s.warmRules()
		s.decideTheRest()
		if numbers != nil {
			copy(numbers.ByRow[s.start:], s.numbers[:])
		}
	}

	batch.Matched = slices.AppendSeq(batch.Matched[:0], maps.Keys(s.matches.entries))
	return s.err()
}

func (s *sitting) split() {
	const lead = 16
	urls := s.rows.URLs[s.start:]
	directory := s.clerk.table.slotNumbers
	for i := range s.origins {
		if i+lead < len(urls) && urls[i+lead] != "" {
			prefetch.Line(&buffers.Bytes(urls[i+lead])[len(urls[i+lead])-1])
		}
		origin, path, _ := weburl.Split(urls[i])
		s.paths[i] = path
		s.origins[i] = robotsindex.NewOrigin(origin)
		prefetch.Line(directory.entry(s.origins[i].Check, 0))
	}
}

// findSlots guesses the number of each origin, and fills slots for those that are new.
func (s *sitting) findSlots() {
	table := s.clerk.table
	var room [stride]int32
	missing := room[:0]
	for i := range s.origins {
		s.numbers[i], _ = table.slotNumbers.search(s.origins[i].Check, 0)
		if s.numbers[i] == 0 {
			missing = append(missing, int32(i))
			continue
		}
		prefetch.Line(table.slot(s.numbers[i]))
		if table.annexed {
			prefetch.Line(table.annex(s.numbers[i]))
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
	if table.annexed {
		s.fillAnnex(table.annex(number), *origin, s.rows.Times[s.start+i])
	}
	// What was read from a damaged index must not serve another goroutine.
	if s.err() != nil {
		return 0
	}
	return table.publish(origin, number)
}

// followPrecedents decides the rows that have one. For the rest it asks for what they will need:
// their kinds, or their entries in the index.
func (s *sitting) followPrecedents() {
	table := s.clerk.table
	times := s.rows.Times[s.start:]
	timings := s.rows.Timings[s.start:]
	index := s.rows.Index[s.start:]
	capturedAt := s.rows.CapturedAt[s.start:]
	s.rest = s.rest[:0]
	s.cold = s.cold[:0]

	hasOutside := s.holds.any || len(s.rows.Pages) > 0
	var around [3]mark
	var expected *robotsindex.Origin
	for i := range s.origins {
		origin := &s.origins[i]
		own := table.slotIfOf(s.numbers[i], origin)
		if own == nil { // the guess was wrong, or the table is full
			s.numbers[i] = s.numberOf(i)
			own = table.slotIfOf(s.numbers[i], origin)
		}

		var now situation
		known := false
		if own != nil {
			now, known = s.situate(own, times[i], timings[i], &around)
		}
		general := known && origin.Name != "" && !isRobotsFile(s.paths[i])
		if hasOutside {
			s.origin = *origin
			s.rawPath = s.paths[i]
			s.ownPage = s.pageOf(s.start + i)
			s.annex = table.annex(s.numbers[i])
			checked, quiet := s.quietly(times[i], timings[i])
			now.facts |= uint32(checked) << checkedShift
			general = general && quiet
		}
		p := s.precedents.at(now)
		if general && s.holdsFor(p, now, own, s.paths[i]) {
			index[i] = p.place - 1
			capturedAt[i] = int64(around[p.rests].time)
			continue
		}

		s.rest = append(s.rest, openRow{i: i, slot: own, situation: now, general: general})
		if known {
			s.noteKind(around[ownMark].kind)
			s.noteKind(around[latestMark].kind)
			continue
		}
		expected = origin
		s.history.Expect(*expected)
	}

	for i := 0; expected != nil && i < robotsindex.Lead/2; i++ {
		s.history.Expect(*expected)
	}
}

// pageOf returns nil unless the corpus has pages.
func (s *sitting) pageOf(row int) *pagemeta.Reading {
	if len(s.rows.Pages) == 0 {
		return nil
	}
	return &s.rows.Pages[row]
}

func (s *sitting) noteKind(number uint32) {
	if number != 0 && s.briefs.at(number).kind != number {
		k := s.clerk.table.kind(number)
		prefetch.Line(k)
		s.cold = append(s.cold, k)
	}
}

// warmRules asks for the compiled rules of the cold kinds, in two steps.
func (s *sitting) warmRules() {
	for _, k := range s.cold {
		s.cache.expectBucket(k.extract.Hash)
	}
	for _, k := range s.cold {
		s.cache.expectRules(k.extract.Hash)
	}
}

// decideTheRest gives the rows without a precedent to the judge, and makes precedents of its findings where it can.
func (s *sitting) decideTheRest() {
	batch := s.rows
	var f finding
	for n := range s.rest {
		open := &s.rest[n]
		row := s.start + open.i
		s.slot = open.slot
		s.annex = s.clerk.table.annex(s.numbers[open.i])
		s.ownPage = s.pageOf(row)
		s.particular = false
		s.sieve = nil
		s.decide(s.origins[open.i], s.paths[open.i], batch.Times[row], batch.Timings[row], &f)

		batch.Index[row] = s.rulings.indexOf(&f.shape, s.Policy, batch)
		batch.CapturedAt[row] = f.capture.Time
		if f.ofTwin {
			batch.Twins[row] = f.origin
		}
		if open.general && !s.particular {
			*s.precedents.at(open.situation) = precedent{
				situation: open.situation,
				place:     batch.Index[row] + 1,
				rests:     f.restsOn(batch.Times[row]),
				sieve:     s.sieve,
			}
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
func (s *shape) hash() uint64 {
	words := (*[unsafe.Sizeof(shape{}) / 8]uint64)(unsafe.Pointer(s))
	return (words[0] ^ bits.RotateLeft64(words[1], 23) + words[2]*spread ^ words[3] ^ words[3]>>29) * spread
}
