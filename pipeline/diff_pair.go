package pipeline

// This file tells which inputs of two runs are the same file, and so can be compared row by row.

import (
	"context"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
)

// Pairing is what became of the inputs of two runs.
type Pairing struct {
	Compared int `json:"files_compared"`
	OnlyInA  int `json:"files_only_in_a"`
	OnlyInB  int `json:"files_only_in_b"`
	Changed  int `json:"files_changed"`
	// Unpaired lists the files that were not compared, by path.
	Unpaired []UnpairedFile `json:"unpaired"`
	// Unconfirmed lists those of them that are neither known to be the same in both runs, nor to differ.
	Unconfirmed []string `json:"unconfirmed"`
}

// UnpairedFile is an input whose rows were not compared.
type UnpairedFile struct {
	Path string `json:"path"`
	// Status is only_in_a, only_in_b, changed or unconfirmed.
	Status string `json:"status"`
	RowsA  int64  `json:"rows_a"`
	RowsB  int64  `json:"rows_b"`
}

// An inputPair is what each run has at one path, or nil.
type inputPair [2]*audit.Input

// decidedRows counts the rows of an input, which may be nil, without its bad lines.
func decidedRows(in *audit.Input) int64 {
	if in == nil {
		return 0
	}
	return in.Rows.Kept + in.Rows.Dropped
}

// pairInputs leaves each manifest with the inputs that both have, in one order.
func (d *differ) pairInputs(ctx context.Context) error {
	byPath := map[string]inputPair{}
	for side, m := range d.manifests {
		for i := range m.Inputs {
			pair := byPath[m.Inputs[i].Path]
			pair[side] = &m.Inputs[i]
			byPath[m.Inputs[i].Path] = pair
		}
	}
	paths := slices.Sorted(maps.Keys(byPath))
	likenesses := make([]likeness, len(paths))
	err := ordered.Each(ctx, len(paths), 4*workersOr(d.options.Workers), func(ctx context.Context, i int) (err error) {
		likenesses[i], err = d.likenessOf(ctx, byPath[paths[i]])
		return err
	})
	if err != nil {
		return err
	}

	shared := [2]Manifest{*d.manifests[0], *d.manifests[1]}
	shared[0].Inputs = nil
	shared[1].Inputs = nil
	d.total.Pairing = Pairing{Unpaired: []UnpairedFile{}, Unconfirmed: []string{}}
	for i, path := range paths {
		pair := byPath[path]
		d.total.count(path, pair, likenesses[i])
		if likenesses[i] >= sameRows {
			shared[0].Inputs = append(shared[0].Inputs, *pair[0])
			shared[1].Inputs = append(shared[1].Inputs, *pair[1])
		}
	}
	d.manifests = [2]*Manifest{&shared[0], &shared[1]}
	return nil
}

func (p *Pairing) count(path string, pair inputPair, like likeness) {
	file := UnpairedFile{Path: path, RowsA: decidedRows(pair[0]), RowsB: decidedRows(pair[1])}
	switch {
	case like >= sameRows:
		p.Compared++
		return
	case pair[1] == nil:
		p.OnlyInA++
		file.Status = "only_in_a"
	case pair[0] == nil:
		p.OnlyInB++
		file.Status = "only_in_b"
	case like == unproven:
		p.Unconfirmed = append(p.Unconfirmed, path)
		file.Status = "unconfirmed"
	default:
		p.Changed++
		file.Status = "changed"
	}
	p.Unpaired = append(p.Unpaired, file)
}

func (d *differ) likenessOf(ctx context.Context, pair inputPair) (likeness, error) {
	if pair[0] == nil || pair[1] == nil || !sameCounts(pair[0], pair[1]) {
		return different, nil
	}
	var past [2]pastInput
	for side, f := range d.folders {
		var err error
		past[side], err = f.pastInput(ctx, &d.manifests[side].Settings, pair[side])
		if err != nil {
			return unproven, err
		}
	}

	if like := compareInputs(past[0].identity, past[1].identity); like != unproven {
		return like, nil
	}
	return d.likenessThroughFile(ctx, past)
}

// likenessThroughFile is for runs that hashed different things. It holds the second run's file against both.
func (d *differ) likenessThroughFile(ctx context.Context, past [2]pastInput) (likeness, error) {
	found, err := d.inputs.locate(ctx, past[1].in)
	if err != nil { // the corpus need not be at hand
		return unproven, ctx.Err()
	}
	second, err := found.compare(ctx, past[1])
	if err != nil || second < sameRows {
		return unproven, err
	}
	first, err := found.compare(ctx, past[0])
	return min(first, second), err
}

// sameCounts reports whether two finished inputs have as many rows and bad lines.
func sameCounts(a, b *audit.Input) bool {
	return decidedRows(a) == decidedRows(b) && a.Rows.Rejected == b.Rows.Rejected
}
