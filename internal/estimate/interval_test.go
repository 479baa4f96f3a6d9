package estimate

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/sources"
)

// A web is a corpus that exists only as the verdicts and tokens of its rows.
type web struct {
	name string
	// files have sizes around rows/files, and drawn of them are read.
	files, drawn int
	// share of the sites refuse. A site has about siteRows rows, which lie together.
	share    float64
	siteRows int
	// mostCovered is above 97.5% where the interval must allow for files that differ, though none does.
	mostCovered float64
}

type fakeRow struct {
	dropped bool
	tokens  float64
}

// fakeRows goes by the name of the file.
type fakeRows map[string][]fakeRow

const webRows = 30000

func (w web) generate() (files []sources.File, rows fakeRows) {
	rows = fakeRows{}
	random := rand.New(rand.NewPCG(1, 2))
	var left int
	var refuses bool
	var siteTokens float64
	for n := range w.files {
		inFile := make([]fakeRow, 1+int(math.Exp(random.NormFloat64()-0.5)*webRows/float64(w.files)))
		for i := range inFile {
			if left == 0 {
				left = 1 + int(random.ExpFloat64()*float64(w.siteRows))
				refuses = random.Float64() < w.share
				siteTokens = math.Exp(6 + 0.6*random.NormFloat64())
			}
			left--
			inFile[i] = fakeRow{dropped: refuses, tokens: siteTokens * math.Exp(0.8*random.NormFloat64())}
		}

		var file sources.File
		file.Size = int64(float64(1000*len(inFile)) * math.Exp(0.3*random.NormFloat64()))
		file.Rel = strconv.Itoa(n)
		files = append(files, file)
		rows[file.Rel] = inFile
	}
	return files, rows
}

// observe draws 1,000 rows as drawSample does, and returns them for a share of rows and for one of tokens.
func observe(t *testing.T, w web, files []sources.File, rows fakeRows, seed uint64) (ofRows, ofTokens []observation) {
	d := &draw{files: drawFiles(files, w.drawn, seed), reservoir: reservoir{size: 1000, limit: math.Inf(1)}}
	rowsOf := func(file int) []fakeRow { return rows[d.files[file].Rel] }
	for i, file := range d.files {
		file.rows = int64(len(rowsOf(i)))
		Need(t, d.offerPlaces(t.Context(), i))
	}

	for _, c := range d.reservoir.finish() {
		row := rowsOf(c.file)[c.place]
		o := observation{chance: d.chanceOf(c.file), size: 1, hit: row.dropped}
		ofRows = append(ofRows, o)
		o.size = row.tokens
		ofTokens = append(ofTokens, o)
	}
	return ofRows, ofTokens
}

func (s *Share) holds(truth float64) bool { return s.Low <= truth && truth <= s.High }

func TestIntervalsHoldTheTruth(t *testing.T) {
	const draws = 400
	for _, w := range []web{
		{"shuffled", 15, 15, 0.3, 0, 0.985},
		{"sorted by site", 15, 15, 0.3, 100, 0.985},
		{"near 0", 15, 15, 0.003, 0, 1},
		{"near 1", 15, 15, 0.99, 10, 1},
		{"500 of 3,000 files, sorted by site", 3000, 500, 0.4, 100, 0.985},
		{"500 of 3,000 files, shuffled", 3000, 500, 0.3, 0, 0.985},
		{"50 of 500 files, sorted by site", 500, 50, 0.3, 300, 0.99},
		{"50 of 500 files, a few refuse whole", 500, 50, 0.02, 100, 1},
		{"50 of 500 files, shuffled", 500, 50, 0.1, 0, 1},
	} {
		files, rows := w.generate()
		var dropped, droppedTokens, tokens float64
		all := slices.Concat(slices.Collect(maps.Values(rows))...)
		for _, row := range all {
			tokens += row.tokens
			if row.dropped {
				dropped++
				droppedTokens += row.tokens
			}
		}

		var heldRows, heldTokens, widest float64
		for seed := range uint64(draws) {
			ofRows, ofTokens := observe(t, w, files, rows, seed)
			share := estimateShare(ofRows)
			widest = max(widest, share.High-share.Low)
			if share.holds(dropped / float64(len(all))) {
				heldRows += 1.0 / draws
			}
			if estimateShare(ofTokens).holds(droppedTokens / tokens) {
				heldTokens += 1.0 / draws
			}
		}

		t.Logf("%s: rows %.1f%%, tokens %.1f%%, at most %.3f wide", w.name, 100*heldRows, 100*heldTokens, widest)
		if min(heldRows, heldTokens) < 0.93 || heldRows > w.mostCovered+1e-9 {
			t.Errorf("%s: the intervals held the truth too seldom or too often", w.name)
		}
		if w.drawn != leastFiles && widest > 0.1 {
			t.Errorf("%s: an interval is too wide", w.name)
		}
	}
}

func TestNoHitsIsNotCertainty(t *testing.T) {
	share := estimateShare(slices.Repeat([]observation{{chance: chance{ofFile: 1, inFile: 1e-6}, size: 1}}, 1000))
	if share.Share != 0 || share.Low != 0 || share.High < 0.003 || share.High > 0.005 {
		t.Errorf("none of 1,000 gave %+v", share)
	}
}
