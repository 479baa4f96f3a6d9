package pipeline

// This file tells which inputs of two runs are the same file, and so can be compared row by row.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// Pairing is what became of the inputs of two runs.
type Pairing struct {
	Compared int `json:"files_compared"`
	OnlyInA  int `json:"files_only_in_a"`
	OnlyInB  int `json:"files_only_in_b"`
	Changed  int `json:"files_changed"`
	// Unpaired lists the files that were not compared, by path.
	Unpaired []UnpairedFile `json:"unpaired"`
	// Unconfirmed lists the compared files in which an edit between the runs cannot be ruled out.
	Unconfirmed []string `json:"unconfirmed"`
}

// UnpairedFile is an input whose rows were not compared.
type UnpairedFile struct {
	Path string `json:"path"`
	// Status is only_in_a, only_in_b or changed.
	Status string `json:"status"`
	RowsA  int64  `json:"rows_a"`
	RowsB  int64  `json:"rows_b"`
}

// An inputPair is what each run has at one path, or nil.
type inputPair [2]*audit.Input

// A likeness is how far two inputs are known to be one file.
type likeness uint8

const (
	unlike likeness = iota
	unconfirmed
	alike
)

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
	err := ordered.Each(ctx, len(paths), 4*workersOr(d.Workers), func(ctx context.Context, i int) (err error) {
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
		if likenesses[i] != unlike {
			shared[0].Inputs = append(shared[0].Inputs, *pair[0])
			shared[1].Inputs = append(shared[1].Inputs, *pair[1])
		}
	}
	d.manifests = [2]*Manifest{&shared[0], &shared[1]}
	return nil
}

func (p *Pairing) count(path string, pair inputPair, like likeness) {
	if like == unconfirmed {
		p.Unconfirmed = append(p.Unconfirmed, path)
	}
	file := UnpairedFile{Path: path, RowsA: decidedRows(pair[0]), RowsB: decidedRows(pair[1])}
	switch {
	case like != unlike:
		p.Compared++
		return
	case pair[1] == nil:
		p.OnlyInA++
		file.Status = "only_in_a"
	case pair[0] == nil:
		p.OnlyInB++
		file.Status = "only_in_b"
	default:
		p.Changed++
		file.Status = "changed"
	}
	p.Unpaired = append(p.Unpaired, file)
}

func (d *differ) likenessOf(ctx context.Context, pair inputPair) (likeness, error) {
	a := pair[0]
	b := pair[1]
	if a == nil || b == nil || !sameFile(a, b) {
		return unlike, nil
	}
	if decidedRows(a) != decidedRows(b) || a.Rows.Rejected != b.Rows.Rejected {
		return unlike, nil
	}
	if sources.ProvesSame(a.Fingerprint, b.Fingerprint, a.Size) {
		return alike, nil
	}

	untouched, err := d.sameVersion(ctx, pair)
	if err != nil || untouched {
		return alike, err
	}
	agree, err := d.carriedAgree(ctx, pair)
	if err != nil || !agree {
		return unlike, err
	}
	return unconfirmed, nil
}

// sameVersion reports whether both runs noted the same time of change for the input.
func (d *differ) sameVersion(ctx context.Context, pair inputPair) (bool, error) {
	var versions [2]string
	for side, f := range d.folders {
		r, _, err := read[receipt](ctx, f, statePath(pair[side], ".json"))
		if err != nil && !errors.Is(err, errUnreadable) {
			return false, err
		}
		if r != nil {
			versions[side] = r.Version
		}
	}
	return versions[0] != "" && versions[0] == versions[1], nil
}

// carriedAgree reports whether the columns that both runs carried have the same values in every row.
func (d *differ) carriedAgree(ctx context.Context, pair inputPair) (bool, error) {
	columns := slices.DeleteFunc(slices.Clone(d.manifests[0].Settings.CarryColumns), func(column string) bool {
		return !slices.Contains(d.manifests[1].Settings.CarryColumns, column)
	})
	if len(columns) == 0 {
		return true, nil
	}
	var verdicts [2]*sources.Cursor
	for side, f := range d.folders {
		rows, err := f.readOutput(ctx, pair[side], sinks.Verdicts, "", columns...)
		if err != nil {
			return false, err
		}
		defer rows.Close()
		verdicts[side] = rows
	}

	for row := range decidedRows(pair[0]) {
		if err := cmp.Or(verdicts[0].Next(), verdicts[1].Next()); err != nil {
			return false, brokenVerdicts(pair[0], row, err)
		}
		for i := range columns {
			if verdicts[0].Text(i) != verdicts[1].Text(i) {
				return false, nil
			}
		}
	}
	return true, nil
}
