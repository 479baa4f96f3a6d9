package cc

import (
	"sync"

	"github.com/robotsieve/robotsieve/internal/fetch/provider"
)

// A tally counts the origins and rows that are not settled, and the weight of those rows' needs.
type tally struct{ openOrigins, openRows, openWeight int64 }

// progress turns the weight of the stored index rows into rows of the corpus. It is safe for concurrent use.
type progress struct {
	job provider.Job

	mu                    sync.Mutex
	origins, rows         int64
	originsDone, rowsDone int64
	openWeight            int64
}

func (p *progress) start(origins, rows int64) {
	p.origins = origins
	p.rows = rows
	p.job.Expect(origins)
	p.job.ExpectRows(rows)
}

// leave sets the weight that is open.
func (p *progress) leave(weight int64) {
	p.openWeight = weight
	p.settle(0)
}

// settle takes origins to be done in step with rows, since an origin's records lie in any files.
func (p *progress) settle(weight int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.openWeight -= weight
	rows := p.rows - (p.openWeight+rowWeight-1)/rowWeight
	if rows > p.rowsDone {
		p.report(int64(float64(rows)/float64(p.rows)*float64(p.origins)), rows)
	}
}

func (p *progress) finish(left tally) {
	p.report(p.origins-left.openOrigins, p.rows-left.openRows)
	p.job.FailRows(left.openRows)
	p.job.ExpectRequests(0)
}

func (p *progress) report(origins, rows int64) {
	p.job.Did(origins - p.originsDone)
	p.job.SettleRows(rows - p.rowsDone)
	p.originsDone = origins
	p.rowsDone = rows
}
