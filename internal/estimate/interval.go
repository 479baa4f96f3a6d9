package estimate

import "math"

// A Share is from 0 to 1, with its 95% interval. All three are equal if it is exact.
type Share struct {
	Share float64 `json:"share"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// exactShare returns nil for a share of nothing.
func exactShare(part, whole int64) *Share {
	if whole == 0 {
		return nil
	}
	share := float64(part) / float64(whole)
	return &Share{Share: share, Low: share, High: share}
}

// A chance says how likely a row was to be drawn.
type chance struct {
	file int
	// ofFile is the chance of its file, and inFile that of the row once the file was drawn.
	ofFile, inFile float64
}

// An observation is a sampled row. Those of one file are kept together.
type observation struct {
	chance
	// size is 1 in a share of rows, and the row's tokens in a share of tokens.
	size float64
	hit  bool
}

func (o *observation) weightedSize() float64 { return o.size / (o.ofFile * o.inFile) }

// z is how many standard errors hold 95%.
const z = 1.959964

// estimateShare returns the ratio of the hits' size to that of all, or nil if nothing has a size.
//
// The interval joins two score intervals. The first is Wilson's, for the number of independent rows that would give
// the variance that was seen. The second allows for what was not seen: a few whole files, or long rows, that differ
// from all that were drawn. For rows of one size from every file, they are the same.
func estimateShare(sample []observation) *Share {
	var whole, part, uncertainSquares float64
	for i := range sample {
		whole += sample[i].weightedSize()
		if sample[i].hit {
			part += sample[i].weightedSize()
		}
		if sample[i].ofFile*sample[i].inFile < 1 {
			uncertainSquares += sample[i].weightedSize() * sample[i].weightedSize()
		}
	}
	if whole == 0 {
		return nil
	}
	p := part / whole

	variance := varianceOfSum(sample, func(o *observation) float64 {
		if o.hit {
			return (1 - p) * o.weightedSize() / whole
		}
		return -p * o.weightedSize() / whole
	})
	// perUnit is one over the number of independent draws.
	perUnit := varianceOfSum(sample, func(o *observation) float64 { return o.weightedSize() / whole })

	low, high := scoreInterval(p, variance, perUnit)
	if variance > 0 {
		wilsonLow, wilsonHigh := scoreInterval(p, variance, variance/(p*(1-p)))
		low = min(low, wilsonLow)
		high = max(high, wilsonHigh)
	}
	// Half a row is the correction for continuity, without which a share near 0 or 1 is missed too often.
	halfRow := uncertainSquares / (whole * whole) / 2
	return &Share{Share: p, Low: max(0, low-halfRow), High: min(1, high+halfRow)}
}

// varianceOfSum is the Horvitz-Thompson estimate for independent draws in two stages.
func varianceOfSum(sample []observation, value func(*observation) float64) float64 {
	var betweenFiles, inFiles, fileSum float64
	for i := range sample {
		o := &sample[i]
		v := value(o)
		inFiles += o.ofFile * (1 - o.inFile) * v * v
		fileSum += v
		if i+1 == len(sample) || sample[i+1].file != o.file {
			betweenFiles += (1 - o.ofFile) * fileSum * fileSum
			fileSum = 0
		}
	}
	return betweenFiles + inFiles
}

// scoreInterval returns the shares q that are within z standard errors of p, where the variance at q is that at p
// plus (q(1-q) - p(1-p)) * perUnit.
func scoreInterval(p, variance, perUnit float64) (low, high float64) {
	a := z * z * perUnit
	shift := a * (1 - 2*p)
	width := math.Sqrt(shift*shift + 4*(1+a)*z*z*variance)
	return p + (shift-width)/(2*(1+a)), p + (shift+width)/(2*(1+a))
}
