package robotsindex

import (
	"context"
	"errors"
	"slices"

	"github.com/robotsieve/robotsieve/internal/extsort"
	"github.com/robotsieve/robotsieve/internal/storage"
)

// Compact merges the layers of an index into one, which makes lookups faster
// and keeps the identity. It reports whether there was anything to do.
func Compact(ctx context.Context, dir string, o BuildOptions) (compacted bool, err error) {
	err = withManifest(ctx, dir, func(*manifest) error {
		compacted, err = compact(ctx, dir, o)
		return err
	})
	return compacted, err
}

func compact(ctx context.Context, dir string, o BuildOptions) (bool, error) {
	x, err := openAnyRules(ctx, dir)
	if err != nil {
		return false, err
	}
	defer x.Close()
	if len(x.layers) == 1 && x.layers[0].Rules == rulesVersion {
		return false, nil
	}
	b, done, err := startBuild(ctx, dir, "compact", o)
	if err != nil {
		return false, err
	}
	defer done()
	var sources []sourceInfo
	var runs []extsort.Run
	purpose := "compact"
	merged := map[string]bool{}
	for _, l := range x.layers {
		own, err := l.sources()
		if err != nil {
			return false, err
		}
		sources = append(sources, own...)
		runs = append(runs, layerRun{x, l})
		purpose = purpose + " " + l.Name
		merged[l.Name] = true
	}
	l := planLayer(purpose, sources)
	if err := b.buildSegments(ctx, l, sources, runs, nil); err != nil {
		return false, err
	}
	if err := b.finishLayer(ctx, l, sources); err != nil {
		return false, err
	}
	err = update(ctx, dir, func(m *manifest) error {
		rest := slices.DeleteFunc(slices.Clone(m.Layers), func(l layerInfo) bool { return merged[l.Name] })
		if len(m.Layers)-len(rest) != len(merged) {
			return errOvertaken
		}
		m.Layers = append([]layerInfo{*l}, rest...)
		return nil
	})
	if errors.Is(err, errOvertaken) {
		return false, nil
	}
	err = errors.Join(err, x.Close())
	for i := 0; err == nil && i < len(x.layers); i++ {
		err = storage.RemoveAll(ctx, x.layers[i].dir(dir))
	}
	return true, err
}
