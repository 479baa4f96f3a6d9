package diff

// This file tells which inputs of two runs are the same file, and so can be compared row by row.

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/internal/rundir"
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
	matches := make([]rundir.Match, len(paths))
	workers := resolve.Workers(d.options.Workers)
	size := func(i int) int64 { return cmp.Or(byPath[paths[i]][0], byPath[paths[i]][1]).Size }
	err := ordered.EachFile(ctx, len(paths), 4*workers, size, func(ctx context.Context, i int) (err error) {
		matches[i], err = d.matchOf(ctx, byPath[paths[i]])
		return err
	})
	if err != nil {
		return err
	}

	shared := [2]rundir.Manifest{*d.manifests[0], *d.manifests[1]}
	shared[0].Inputs = nil
	shared[1].Inputs = nil
	d.total.Pairing = Pairing{Unpaired: []UnpairedFile{}, Unconfirmed: []string{}}
	for i, path := range paths {
		pair := byPath[path]
		d.total.count(path, pair, matches[i])
		if matches[i] >= rundir.SameRows {
			shared[0].Inputs = append(shared[0].Inputs, *pair[0])
			shared[1].Inputs = append(shared[1].Inputs, *pair[1])
		}
	}
	d.manifests = [2]*rundir.Manifest{&shared[0], &shared[1]}
	return nil
}

func (p *Pairing) count(path string, pair inputPair, match rundir.Match) {
	file := UnpairedFile{Path: path, RowsA: rundir.DecidedRows(pair[0]), RowsB: rundir.DecidedRows(pair[1])}
	switch {
	case match >= rundir.SameRows:
		p.Compared++
		return
	case pair[1] == nil:
		p.OnlyInA++
		file.Status = "only_in_a"
	case pair[0] == nil:
		p.OnlyInB++
		file.Status = "only_in_b"
	case match == rundir.Unproven:
		p.Unconfirmed = append(p.Unconfirmed, path)
		file.Status = "unconfirmed"
	default:
		p.Changed++
		file.Status = "changed"
	}
	p.Unpaired = append(p.Unpaired, file)
}

func (d *differ) matchOf(ctx context.Context, pair inputPair) (rundir.Match, error) {
	if pair[0] == nil || pair[1] == nil || !rundir.SameCounts(pair[0], pair[1]) {
		return rundir.Different, nil
	}
	var past [2]rundir.PastInput
	for side, f := range d.folders {
		var err error
		past[side], err = f.PastInput(ctx, &d.manifests[side].Settings, pair[side])
		if err != nil {
			return rundir.Unproven, err
		}
	}

	if match := rundir.CompareInputs(past[0].Identity, past[1].Identity); match != rundir.Unproven {
		return match, nil
	}
	return d.matchThroughFile(ctx, past)
}

// matchThroughFile is for runs that hashed different things. It holds the second run's file against both.
func (d *differ) matchThroughFile(ctx context.Context, past [2]rundir.PastInput) (rundir.Match, error) {
	found, err := d.inputs.Locate(ctx, past[1].In)
	if err != nil { // the corpus need not be at hand
		return rundir.Unproven, ctx.Err()
	}
	second, err := found.Compare(ctx, past[1])
	if err != nil || second < rundir.SameRows {
		return rundir.Unproven, err
	}
	first, err := found.Compare(ctx, past[0])
	return min(first, second), err
}
