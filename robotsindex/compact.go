package robotsindex

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/storage"
)

// Compact merges the layers of an index into one, which makes lookups faster
// and keeps the identity. It reports whether there was anything to do.
func Compact(ctx context.Context, dir string, o BuildOptions) (compacted bool, err error) {
	o.Store = cmp.Or(o.Store, storage.Default)
	index := Folder{Store: o.Store, Dir: dir}
	err = index.withManifest(ctx, func(*manifest) error {
		compacted, err = compact(ctx, index, o)
		return err
	})
	return compacted, err
}

func compact(ctx context.Context, index Folder, o BuildOptions) (bool, error) {
	x, err := index.openAnyRules(ctx)
	if err != nil {
		return false, err
	}
	defer x.Close()
	if len(x.layers) == 1 && x.outdatedLayers() == 0 {
		return false, nil
	}

	b, done, err := startBuild(ctx, index.Dir, "compact", o)
	if err != nil {
		return false, err
	}
	defer done()
	whole, err := b.combineLayers(ctx, x)
	if err != nil {
		return false, err
	}

	err = index.update(ctx, func(m *manifest) error { return m.replaceLayers(x.layers, whole) })
	if errors.Is(err, errIndexChanged) {
		return false, nil
	}
	if err := errors.Join(err, x.Close()); err != nil {
		return true, err
	}

	for _, l := range x.layers {
		if err := b.Store.RemoveAll(ctx, l.dir(index.Dir)); err != nil {
			return true, err
		}
	}
	return true, nil
}

// combineLayers writes one layer with all the captures and pages of x.
func (b *builder) combineLayers(ctx context.Context, x *Index) (*layerInfo, error) {
	var sources []sourceInfo
	var runs []extsort.Run
	purpose := "compact"
	for _, l := range x.layers {
		own, err := l.sources()
		if err != nil {
			return nil, err
		}
		sources = append(sources, own...)
		runs = append(runs, layerRun{x, l})
		if l.Tally.Pages > 0 {
			runs = append(runs, silentRun{x, l, own[0].ID})
		}
		purpose += " " + l.Name
	}

	whole := planLayer(purpose, sources)
	if err := b.buildSegments(ctx, whole, sources, runs, nil); err != nil {
		return nil, err
	}
	return whole, b.finishLayer(ctx, whole, sources)
}

// replaceLayers fails with errIndexChanged if one of the old layers is gone.
func (m *manifest) replaceLayers(old []*layer, whole *layerInfo) error {
	merged := map[string]bool{}
	for _, l := range old {
		merged[l.Name] = true
	}
	rest := slices.DeleteFunc(slices.Clone(m.Layers), func(l layerInfo) bool { return merged[l.Name] })
	if len(m.Layers)-len(rest) != len(merged) {
		return errIndexChanged
	}
	m.Layers = append([]layerInfo{*whole}, rest...)
	return nil
}
