package audit

import (
	"math/rand/v2"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestTimelineLeavesAGapForAMonthWithoutRows(t *testing.T) {
	line := newTimeline(map[string]evidence{
		"2025-12": {Sound: 1e6, Unchecked: 1},
		"2026-03": {Stale: 5e5},
		"(none)":  {Sound: 7},
	})

	Equal(t, "bars", len(line.Bars), 2)
	Equal(t, "the last month", line.Bars[1].span, span{"2026-03", "2026-03"})
	Equal(t, "its middle", line.Bars[1].X+line.Bars[1].Width/2, 87.5)
	Equal(t, "its parts", line.Bars[1].Parts, []barPart{{"stale", 50, 50}})
	Equal(t, "one row in a million", line.Bars[0].Parts[0].Height, lowestPart)
}

func TestTimelineHoldsEveryRowOfAnySpan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, months := range []int{1, 2, 36, 37, 130, 180, 181, 2160, 2161, 90000} {
		first := 12*1990 + random.IntN(12)
		byMonth := map[string]evidence{}
		for _, month := range []int{0, random.IntN(months), months - 1} {
			byMonth[monthAt(first+month).Format(monthKey)] = evidence{1, 2, 3, 4, 2, 3}
		}

		line := newTimeline(byMonth)
		var drawn int64
		for _, b := range line.Bars {
			drawn += b.Rows()
			Equal(t, "the bar is inside", b.X >= 0 && b.X+b.Width <= 100, true)
		}
		Equal(t, "rows", drawn, int64(15*len(byMonth)))
		Equal(t, "a bar is a month", line.Step == 1, months <= maxBars)
		Equal(t, "the bars fit", line.slots <= maxBars, true)
		Equal(t, "the labels fit", len(line.Ticks) >= 1 && len(line.Ticks) <= maxTicks, true)
	}
}
