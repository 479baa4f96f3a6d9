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
	policy *Policy
	index  *robotsindex.Index
	cache  *cache
	twins  []int
}

// NewDecider makes a Decider, whose calls fail once the index is closed.
func NewDecider(p *Policy, index *robotsindex.Index) *Decider {
	d := &Decider{policy: p, index: index, cache: &cache{limit: cacheBytes}}
	scheme, www := slices.Contains(p.fallback, "scheme"), slices.Contains(p.fallback, "www")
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
	j, f := d.newJudge(), &finding{}
	origin, path, _ := weburl.Split(url)
	j.decide(robotsindex.NewOrigin(origin), path, fetched.Unix(), timing, f)
	return j, f
}

func (d *Decider) verdict(f *finding) Verdict {
	v := Verdict{Ruling: d.policy.ruling(&f.shape)}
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
	rows.Index, rows.CapturedAt, rows.Origins = buffers.Resize(rows.Index, n), buffers.Resize(rows.CapturedAt, n), buffers.Resize(rows.Origins, n)
	rows.Rulings, rows.Twins = rows.Rulings[:0], map[int]string{}
	j, shapes := d.newJudge(), map[shape]int32{}
	defer j.history.Release()
	j.matched = rows.Matched[:0]
	var paths [2 * robotsindex.Lead]string
	var f finding
	for row := -robotsindex.Lead; row < n && j.history.Err() == nil; row++ {
		if ahead := row + robotsindex.Lead; ahead < n {
			var origin string
			origin, paths[uint(ahead)%uint(len(paths))], _ = weburl.Split(rows.URLs[ahead])
			rows.Origins[ahead] = robotsindex.NewOrigin(origin)
			j.history.Expect(rows.Origins[ahead])
		}
		if far := row + 2*robotsindex.Lead; far < n && rows.URLs[far] != "" {
			prefetch.Line(&buffers.Bytes(rows.URLs[far])[len(rows.URLs[far])-1])
		}
		if row < 0 {
			continue
		} else if row%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		j.decide(rows.Origins[row], paths[uint(row)%uint(len(paths))], rows.Times[row], rows.Timings[row], &f)
		index, known := shapes[f.shape]
		if !known {
			index = int32(len(shapes))
			shapes[f.shape], rows.Rulings = index, append(rows.Rulings, d.policy.ruling(&f.shape))
		}
		if rows.Index[row], rows.CapturedAt[row] = index, f.capture.Time; f.twin != 0 {
			rows.Twins[row] = f.origin
		}
	}
	rows.Matched = j.matched
	return j.history.Err()
}
