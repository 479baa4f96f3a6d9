package demand

import (
	"context"
	"io"
	"path/filepath"

	"github.com/robotsieve/robotsieve/internal/extsort"
)

// Saved describes a plan that is kept in a folder.
type Saved struct {
	Totals Totals
	// File is the ranking's name in the folder.
	File string
	Size int64
}

// Save writes the plan to a local folder, from where Load takes it up. The plan then reads from there too.
func (p *Plan) Save(ctx context.Context, folder extsort.Folder) (Saved, error) {
	file, err := folder.Save(ctx, true, func(w io.Writer) error {
		return extsort.Combine(ctx, w, p.ranking, extsort.All)
	})
	if err != nil {
		return Saved{}, err
	}
	p.ranking = []extsort.Run{file}
	return Saved{Totals: p.Totals, File: filepath.Base(file.Name), Size: file.Size}, p.Close()
}

// Load opens a plan that was made with the same options. It reads it through, to find any damage before it is used.
func Load(ctx context.Context, o Options, folder extsort.Folder, saved Saved) (*Plan, error) {
	file := extsort.NewFile(folder.Store, filepath.Join(folder.Dir, saved.File), saved.Size)
	plan := &Plan{Totals: saved.Totals, needs: o.needs(), ranking: []extsort.Run{file}}
	if err := extsort.Merge(ctx, plan.ranking, extsort.All, func(uint64, []byte) error { return nil }); err != nil {
		return nil, err
	}
	return plan, nil
}
