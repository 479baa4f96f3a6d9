package audit

import (
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// maxBars is fifteen years of months. Beyond it a bar holds whole years.
	maxBars = 180
	// maxTicks is how many labels fit under the chart on a telephone.
	maxTicks = 5
	// The widest bar and the lowest part of one, in percent of the chart. A part with any row is seen.
	widestBar  = 12
	lowestPart = 1.5
)

// evidence splits some rows by what they were checked against.
type evidence struct{ Sound, Contested, LaterOnly, Stale, Unchecked, NotNeeded int64 }

func evidenceOf(g Grades) evidence {
	return evidence{
		Sound:     g.Fresh + g.Confirmed + g.Recent,
		Contested: g.Contested,
		LaterOnly: g.LaterOnly,
		Stale:     g.Stale,
		Unchecked: g.None,
		NotNeeded: g.NotNeeded,
	}
}

// Checked is the rows for which a capture was consulted.
func (e evidence) Checked() int64 { return e.Sound + e.Contested + e.LaterOnly + e.Stale }

// Rows is all of them.
func (e evidence) Rows() int64 { return e.Checked() + e.Unchecked + e.NotNeeded }

// A span is some months, as in 2026-11. It includes both ends.
type span struct{ First, Last string }

// A timeline is the chart of evidence by month. Its places are in percent, so that its text keeps its size.
type timeline struct {
	// Bars are those that have rows.
	Bars  []bar
	Ticks []tick
	// Step is the months in a bar, and Tallest the most rows.
	Step    int
	Tallest int64

	start, slots int
}

type bar struct {
	span
	evidence
	X, Width float64
	Parts    []barPart
}

type barPart struct {
	Class     string
	Y, Height float64
}

type tick struct {
	X             float64
	Label, Anchor string
}

// Years is the years in a bar.
func (t *timeline) Years() int { return t.Step / 12 }

// newTimeline leaves out a key that is no month. A month without rows keeps its place.
func newTimeline(byMonth map[string]evidence) *timeline {
	months := map[int]evidence{}
	for key, e := range byMonth {
		at, err := time.Parse(monthKey, key)
		if err == nil && e.Rows() > 0 {
			months[12*at.Year()+int(at.Month())-1] = e
		}
	}
	if len(months) == 0 {
		return &timeline{}
	}

	order := slices.Sorted(maps.Keys(months))
	t := timelineOver(order[0], order[len(order)-1])
	slots := make([]evidence, t.slots)
	for month, e := range months {
		sum := &slots[(month-t.start)/t.Step]
		sum.Sound += e.Sound
		sum.Contested += e.Contested
		sum.LaterOnly += e.LaterOnly
		sum.Stale += e.Stale
		sum.Unchecked += e.Unchecked
		sum.NotNeeded += e.NotNeeded
		t.Tallest = max(t.Tallest, sum.Rows())
	}

	for slot, e := range slots {
		if e.Rows() > 0 {
			t.Bars = append(t.Bars, t.newBar(slot, e))
		}
	}
	t.addTicks()
	return t
}

// timelineOver takes months that are counted from January of the year 0.
func timelineOver(first, last int) *timeline {
	t := &timeline{Step: 1, start: first}
	if last-first >= maxBars {
		t.start -= first % 12
		t.Step = 12 * ((last-t.start)/12/maxBars + 1)
	}

	t.slots = (last-t.start)/t.Step + 1
	return t
}

func monthAt(month int) time.Time { return time.Date(0, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC) }

func rounded(x float64) float64 { return math.Round(100*x) / 100 }

func (t *timeline) middle(slot int) float64 { return 100 * (float64(slot) + 0.5) / float64(t.slots) }

func (t *timeline) newBar(slot int, e evidence) bar {
	first := t.start + slot*t.Step
	width := min(80/float64(t.slots), widestBar)
	return bar{
		span: span{
			First: monthAt(first).Format(monthKey),
			Last:  monthAt(first + t.Step - 1).Format(monthKey),
		},
		evidence: e,
		X:        rounded(t.middle(slot) - width/2),
		Width:    rounded(width),
		Parts:    t.stack(e),
	}
}

// stack puts the weakest evidence lowest, where bars are easiest to compare.
func (t *timeline) stack(e evidence) (parts []barPart) {
	top := 100.0
	add := func(class string, rows int64) {
		if rows == 0 {
			return
		}
		height := max(percent(rows, t.Tallest), lowestPart)
		top -= height
		parts = append(parts, barPart{Class: class, Y: rounded(top), Height: height})
	}

	add("unchecked", e.Unchecked)
	add("stale", e.Stale)
	add("later", e.LaterOnly)
	add("contested", e.Contested)
	add("sound", e.Sound)
	add("needless", e.NotNeeded)
	return parts
}

// addTicks labels months, or on a long timeline the Januaries with their years.
func (t *timeline) addTicks() {
	layout := "Jan 2006"
	years := t.slots*t.Step > 36
	if years {
		layout = "2006"
	}

	var slots []int
	for slot := range t.slots {
		if !years || (t.start+slot*t.Step)%12 == 0 {
			slots = append(slots, slot)
		}
	}

	every := (len(slots) + maxTicks - 1) / maxTicks
	for i := 0; i < len(slots); i += every {
		x := t.middle(slots[i])
		t.Ticks = append(t.Ticks, tick{
			X:      rounded(x),
			Label:  monthAt(t.start + slots[i]*t.Step).Format(layout),
			Anchor: anchorAt(x),
		})
	}
}

// anchorAt keeps a label within the chart.
func anchorAt(x float64) string {
	switch {
	case x < 5:
		return "start"
	case x > 95:
		return "end"
	}
	return "middle"
}
