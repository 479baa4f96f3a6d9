package estimate

// This file draws the sample, in two stages of priority sampling (Duffield, Lund and Thorup, 2007).
// Every file and row has a random number that depends only on its place, so the order of reading changes nothing.

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/meter"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/sources"
)

const (
	// A corpus of at most leastFiles has all of its files read. Of a larger one, as many are drawn as
	// readBudget bytes allow, up to mostFiles. That many give a narrow interval even if each is of one site,
	// and stay far below the Hub's limit on resolves.
	leastFiles = 50
	mostFiles  = 500
	readBudget = 4 << 30
	// openFiles is how many files are read at once.
	openFiles = 8
)

// A drawnFile is a file that the sample's rows may come from.
type drawnFile struct {
	*sources.File
	seed   uint64
	chance float64 // of being drawn
	rows   int64
	// readWhole is set if the file has no row groups to pick from.
	readWhole bool
}

// uniform returns the n-th number of a SplitMix64 stream, above 0 and below 1.
func uniform(seed uint64, n int64) float64 { return (float64(mix(seed, n)>>12) + 0.5) / (1 << 52) }

func mix(seed uint64, n int64) uint64 {
	x := seed + uint64(n+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// filesToDraw goes by what it costs to read the largest file.
func filesToDraw(ctx context.Context, c *corpus, rows int) (int, error) {
	if len(c.files) <= leastFiles {
		return len(c.files), nil
	}
	largest := slices.MaxFunc(c.files, func(a, b sources.File) int { return cmp.Compare(a.Size, b.Size) })
	cost, err := sources.CostOfRows(ctx, &largest, c.request, rows/mostFiles+1)
	if err != nil {
		return 0, errs.InFile(largest.Name, err)
	}
	if cost <= 0 {
		return leastFiles, nil
	}
	return int(min(max(readBudget/cost, leastFiles), mostFiles)), nil
}

// drawFiles gives each file a chance in proportion to its size, or the same chance if some size is not known.
func drawFiles(files []sources.File, count int, seed uint64) []*drawnFile {
	sized := !slices.ContainsFunc(files, func(f sources.File) bool { return f.Size < 0 })
	size := func(f *drawnFile) float64 {
		if !sized {
			return 1
		}
		return float64(f.Size + 1)
	}
	key := func(f *drawnFile) float64 { return uniform(f.seed, -1) / size(f) }

	drawn := make([]*drawnFile, len(files))
	for i := range files {
		drawn[i] = &drawnFile{File: &files[i], seed: mix(mix(seed, 0), int64(i)), chance: 1}
	}
	if len(drawn) <= count {
		return drawn
	}

	slices.SortStableFunc(drawn, func(a, b *drawnFile) int { return cmp.Compare(key(a), key(b)) })
	for _, f := range drawn[:count] {
		f.chance = min(1, size(f)*key(drawn[count]))
	}
	return drawn[:count]
}

// key is low for the rows that are drawn. It is lower in a file that had less of a chance, which evens that out.
func (f *drawnFile) key(row int64) float64 { return uniform(f.seed, row) * f.chance }

// A candidate is a row that has one of the lowest keys so far.
type candidate struct {
	key   float64
	file  int // among those drawn
	place int64
	// values is nil until the row is read.
	values *rowValues
}

// A reservoir keeps the candidates with the lowest keys. It is safe for concurrent use.
type reservoir struct {
	size int

	mu         sync.Mutex
	candidates []candidate
	limit      float64 // the lowest key that was turned away
}

// offer returns the limit that a key must be below from now on.
func (r *reservoir) offer(c candidate) (limit float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.candidates = append(r.candidates, c)
	if len(r.candidates)/2 > r.size {
		r.trim()
	}
	return r.limit
}

func (r *reservoir) trim() {
	if len(r.candidates) <= r.size {
		return
	}
	slices.SortFunc(r.candidates, func(a, b candidate) int { return cmp.Compare(a.key, b.key) })
	r.limit = min(r.limit, r.candidates[r.size].key)
	r.candidates = slices.Delete(r.candidates, r.size, len(r.candidates))
}

// finish returns the chosen candidates, by file and place.
func (r *reservoir) finish() []candidate {
	r.trim()
	slices.SortFunc(r.candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.place, b.place))
	})
	return r.candidates
}

// A draw is a sample in the making.
type draw struct {
	corpus    *corpus
	files     []*drawnFile
	reservoir reservoir
	meter     *meter.Meter
}

// drawSample gives every row of the corpus about the same chance.
func drawSample(ctx context.Context, c *corpus, rows int, seed uint64, m *meter.Meter) (*sample, error) {
	count, err := filesToDraw(ctx, c, rows)
	if err != nil {
		return nil, err
	}
	d := &draw{
		corpus:    c,
		files:     drawFiles(c.files, count, seed),
		reservoir: reservoir{size: rows, limit: math.Inf(1)},
		meter:     m,
	}
	m.Start(len(d.files), 0)

	if err := d.eachFile(ctx, d.offerRows); err != nil {
		return nil, err
	}
	chosen := d.reservoir.finish()
	if err := d.eachFile(ctx, d.readChosen); err != nil {
		return nil, err
	}

	s := &sample{files: d.files}
	for _, c := range chosen {
		s.add(c.values, d.chanceOf(c.file))
	}
	return s, nil
}

// chanceOf is that of each row of a file, once the reservoir is finished.
func (d *draw) chanceOf(file int) chance {
	ofFile := d.files[file].chance
	return chance{file: file, ofFile: ofFile, inFile: min(1, d.reservoir.limit/ofFile)}
}

func (d *draw) eachFile(ctx context.Context, do func(ctx context.Context, file int) error) error {
	return ordered.Each(ctx, len(d.files), openFiles, func(ctx context.Context, i int) error {
		if err := do(ctx, i); err != nil {
			return errs.InFile(d.files[i].Name, err)
		}
		return nil
	})
}

// offerRows counts a file's rows, and lets each compete for a place in the sample.
// Where rows can be picked later, it reads none.
func (d *draw) offerRows(ctx context.Context, i int) error {
	file := d.files[i]
	reader, err := sources.Open(ctx, file.File, d.corpus.request)
	if err != nil {
		return err
	}
	defer reader.Close()

	if reader.CanPick() {
		file.rows = reader.Rows()
		return d.offerPlaces(ctx, i)
	}

	limit := math.Inf(1)
	file.readWhole = true
	defer d.meter.Add(0, 0, 1)
	return reader.Scan(ctx, func(pages *sources.Pages) (bool, error) {
		for row := range pages.Times {
			if key := file.key(file.rows); key < limit {
				limit = d.reservoir.offer(candidate{key: key, file: i, place: file.rows, values: copyRow(pages, row)})
			}
			file.rows++
		}
		d.meter.Add(0, int64(len(pages.Times)), 0)
		return true, nil
	})
}

func (d *draw) offerPlaces(ctx context.Context, i int) error {
	file := d.files[i]
	limit := math.Inf(1)
	for place := range file.rows {
		if place%(1<<20) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if key := file.key(place); key < limit {
			limit = d.reservoir.offer(candidate{key: key, file: i, place: place})
		}
	}
	return nil
}

// readChosen reads the rows that offerRows did not. The candidates are in the order of their places.
func (d *draw) readChosen(ctx context.Context, i int) error {
	if d.files[i].readWhole {
		return nil
	}
	defer d.meter.Add(0, 0, 1)

	var chosen []*candidate
	var places []int64
	for n := range d.reservoir.candidates {
		if c := &d.reservoir.candidates[n]; c.file == i {
			chosen = append(chosen, c)
			places = append(places, c.place)
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	return sources.Pick(ctx, d.files[i].File, d.corpus.request, places, func(pages *sources.Pages, row int) {
		chosen[0].values = copyRow(pages, row)
		chosen = chosen[1:]
	})
}
