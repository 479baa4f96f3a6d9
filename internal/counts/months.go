package counts

// This file counts rows by their month, and by the age of their capture.

import (
	"math"
	"time"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/policy"
)

// ageClass is a place in audit.AgeNames.
func ageClass(captured bool, timing batch.Timing, age int64) int {
	switch {
	case !captured:
		return len(audit.AgeNames) - 1
	case timing == batch.NoTime:
		return len(audit.AgeNames) - 2
	case age < 0:
		return len(audit.AgeNames) - 3
	}
	isOver := func(days int64) int { return int(uint64(days*timeparse.Day-age) >> 63) }
	return isOver(1) + isOver(7) + isOver(30) + isOver(90) + isOver(365)
}

// monthCells is the rows of one month, by whether they were dropped, by their grade and by their ageClass.
type monthCells [2][policy.GradeCount][len(audit.AgeNames)]cell

func (m *monthCells) addTo(c *audit.Counts, month string) {
	var graded [policy.GradeCount]int64
	for dropped := range m {
		for grade := range m[dropped] {
			for age, cell := range &m[dropped][grade] {
				if cell.rows == 0 {
					continue
				}
				tally := cell.tally(dropped == 1)
				c.Add(audit.ByMonth, month, tally)
				c.Add(audit.ByAge, audit.AgeNames[age], tally)
				graded[grade] += cell.rows
			}
		}
	}
	c.Evidence.AddMonth(month, &graded)
}

// A monthCounter remembers the month of each day that it has seen lately.
type monthCounter struct {
	counted map[string]*monthCells
	days    [1024]struct {
		day   int64
		month *monthCells
	}
}

func newMonthCounter() *monthCounter { return &monthCounter{counted: map[string]*monthCells{}} }

func (m *monthCounter) at(seconds int64, timing batch.Timing) *monthCells {
	day := table.Seconds(seconds, timeparse.Day)
	if timing == batch.NoTime {
		day = math.MinInt64
	}
	known := &m.days[uint64(day)%uint64(len(m.days))]
	if known.month == nil || known.day != day {
		name := audit.Absent
		if timing != batch.NoTime {
			name = time.Unix(seconds, 0).UTC().Format("2006-01")
		}
		if m.counted[name] == nil {
			m.counted[name] = &monthCells{}
		}
		known.day = day
		known.month = m.counted[name]
	}
	return known.month
}
