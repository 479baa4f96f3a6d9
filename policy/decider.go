package policy

import (
	"context"
	"slices"
	"time"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/prefetch"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// cacheBytes bounds the compiled rules that a Decider keeps.
const cacheBytes = 64 << 20

// Decider applies a policy to an index. It is safe for concurrent use.
type Decider struct {
	policy   *Policy
	index    *robotsindex.Index
	cache    *cache
	twins    []int
	wildcard bool // whether the policy needs the rules of the * groups
}

// NewDecider makes a Decider, whose calls fail once the index is closed.
func NewDecider(p *Policy, index *robotsindex.Index) *Decider {
	d := &Decider{
		policy:   p,
		index:    index,
		cache:    &cache{limit: cacheBytes},
		wildcard: p.needsWildcard(),
	}

	scheme := slices.Contains(p.fallback, "scheme")
	www := slices.Contains(p.fallback, "www")
	for i, tried := range []bool{scheme, www, scheme && www} {
		if tried {
			d.twins = append(d.twins, i)
		}
	}
	return d
}

// Decide gives the verdict for a page. The zero time stands for a page without
// one. A URL that cannot be read is an unknown, not an error.
func (d *Decider) Decide(url string, fetched time.Time) (Verdict, error) {
	j, f := d.decideOne(url, fetched)
	defer j.history.Release()
	if err := j.history.Err(); err != nil {
		return Verdict{}, err
	}
	return d.verdict(f), nil
}

func (d *Decider) decideOne(url string, fetched time.Time) (*judge, *finding) {
	timing := OwnTime
	if fetched.IsZero() {
		timing = NoTime
	}

	j := d.newJudge()
	f := &finding{}
	origin, path, _ := weburl.Split(url)
	j.decide(robotsindex.NewOrigin(origin), path, fetched.Unix(), timing, f)
	return j, f
}

func (d *Decider) verdict(f *finding) Verdict {
	var v Verdict
	d.policy.spell(&f.shape, &v.Ruling)
	if f.basis != noBasis {
		v.CapturedAt = time.Unix(f.capture.Time, 0).UTC()
	}
	if f.twin != 0 {
		v.Origin = f.origin
	}
	return v
}

// DecideRows fills in the verdicts. It is much faster than Decide for each row.
func (d *Decider) DecideRows(ctx context.Context, rows *Rows) error {
	n := len(rows.URLs)
	rows.Index = buffers.Resize(rows.Index, n)
	rows.CapturedAt = buffers.Resize(rows.CapturedAt, n)
	rows.Origins = buffers.Resize(rows.Origins, n)
	rows.Rulings = rows.Rulings[:0]
	rows.Grounds = rows.Grounds[:0]
	rows.Twins = map[int]string{}

	j := d.newJudge()
	defer j.history.Release()
	j.matched = rows.Matched[:0]

	// A URL is split some rows before it is decided, so that the index can fetch its origin meanwhile.
	var paths [2 * robotsindex.Lead]string
	var f finding
	shapes := map[shape]int32{}
	for row := -robotsindex.Lead; row < n && j.history.Err() == nil; row++ {
		if ahead := row + robotsindex.Lead; ahead < n {
			origin, path, _ := weburl.Split(rows.URLs[ahead])
			paths[uint(ahead)%uint(len(paths))] = path
			rows.Origins[ahead] = robotsindex.NewOrigin(origin)
			j.history.Expect(rows.Origins[ahead])
		}
		if far := row + 2*robotsindex.Lead; far < n && rows.URLs[far] != "" {
			prefetch.Line(&buffers.Bytes(rows.URLs[far])[len(rows.URLs[far])-1])
		}
		if row < 0 {
			continue
		}
		if row%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}

		j.decide(rows.Origins[row], paths[uint(row)%uint(len(paths))], rows.Times[row], rows.Timings[row], &f)

		index, known := shapes[f.shape]
		if !known {
			index = int32(len(shapes))
			shapes[f.shape] = index
			rows.Rulings = append(rows.Rulings, Ruling{})
			d.policy.spell(&f.shape, &rows.Rulings[index])
			rows.Grounds = append(rows.Grounds, f.grounds())
		}
		rows.Index[row] = index
		rows.CapturedAt[row] = f.capture.Time
		if f.twin != 0 {
			rows.Twins[row] = f.origin
		}
	}

	rows.Matched = j.matched
	return j.history.Err()
}
