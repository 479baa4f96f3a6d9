package origincache

// Most rows of a batch would get the very answers from their evidence that an earlier row got. The evaluator would
// come to the same decision again, so such a row takes that of the earlier one.

import (
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// A memoKey sums up every answer that the evaluator can get about a row. The zero key is that of no row.
type memoKey struct {
	// These hold the outcomes of the captures before and after the row's time, and then that of the latest one
	// with the entry's addresses.
	around, latest uint64
	// facts are about times and the row's page, a few bits each.
	facts uint64
}

func (k *memoKey) addFact(fact uint64) { k.facts = k.facts<<3 | fact }

// nearCaptures are the captures that a key describes. The file of an absent one is 0.
type nearCaptures [captureRoles]captureRef

// A captureRole is a place among nearCaptures.
type captureRole uint8

const (
	noCapture captureRole = iota // always absent
	inEffect
	next
	latest
	captureRoles
)

// roleOf finds the capture that a result rests on.
func (c *nearCaptures) roleOf(f policy.Fetch) captureRole {
	for role := inEffect; role < captureRoles; role++ {
		if c[role].file != 0 && c[role].file == f.ID && int64(c[role].time) == f.Time {
			return role
		}
	}
	return noCapture
}

const memoBits = 10

// A memo remembers the decisions of one batch. A key replaces whichever has its place.
type memo [1 << memoBits]memoEntry

type memoEntry struct {
	key      memoKey
	decision int32 // its place in the batch's list
	capture  captureRole
}

func (m *memo) at(k memoKey) *memoEntry {
	hash := (k.around*spread + k.latest*3 + k.facts) * spread
	return &m[hash>>(64-memoBits)]
}

// describe sums up the evidence on a row of a valid origin, and fills in its captures.
// It returns the zero key unless the entry holds all of that evidence.
func (v *evidence) describe(e *entry, path string, t policy.RowTime, near *nearCaptures) memoKey {
	addresses := e.addresses.Load()
	if addresses&otherFetches != 0 || isRobotsFile(path) {
		return memoKey{}
	}

	*near = nearCaptures{}
	p := v.decider.policy
	key := memoKey{latest: uint64(addresses), facts: 1}
	key.addFact(p.TimeClass(t))
	if addresses&hasFetch == 0 {
		return key
	}

	complete := true
	if v.decider.needs.AtRetrieval {
		complete = e.robots.around(t.Seconds, &near[inEffect], &near[next])
		before, beforeIsUsual := v.table.outcomeOf(near[inEffect].file, path)
		after, afterIsUsual := before, beforeIsUsual
		if near[next].file != near[inEffect].file {
			after, afterIsUsual = v.table.outcomeOf(near[next].file, path)
		}
		complete = complete && beforeIsUsual && afterIsUsual
		key.around = before<<32 | after
		key.addFact(p.AgeClass(t.Seconds - int64(near[inEffect].time)))
		key.addFact(p.AgeClass(int64(near[next].time) - t.Seconds))
	}
	if v.decider.needs.AtLatest {
		near[latest] = e.latest
		outcome, isUsual := v.table.outcomeOf(e.latest.file, path)
		complete = complete && isUsual && outcome != 0
		key.latest |= outcome << 32
		key.addFact(p.AgeClass(t.Seconds - int64(e.latest.time)))
		key.addFact(p.AgeClass(v.asOf - int64(e.latest.time)))
		key.addFact(uint64(count(e.latest == near[inEffect]) | count(e.latest == near[next])<<1))
	}
	if !complete {
		return memoKey{}
	}
	return key
}

// withPage adds whether a search found a fetch of the row's page. It returns the zero key if one may say something.
func (k memoKey) withPage(search *robotsindex.PageSearch) memoKey {
	if search.MaySpeak || k == (memoKey{}) {
		return memoKey{}
	}
	k.addFact(uint64(count(search.Found)))
	return k
}
