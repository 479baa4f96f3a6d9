package robotsindex

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/storage"
)

// manifestStart tells a manifest from a table that is named like one.
var manifestStart = regexp.MustCompile(`^\W*(sha256|index)"\s*:`)

// IsManifestName reports whether a file is named like the manifest of an index.
func IsManifestName(name string) bool {
	_, base := storage.Split(name)
	return base == manifestName
}

// Locate returns the index that a name stands for, which is its folder or its index.json. That index may be damaged.
// It fails with ErrNoIndex if the name stands for anything else.
func Locate(ctx context.Context, store *storage.Store, name string) (Folder, error) {
	f := Folder{Store: store, Dir: name}
	if IsManifestName(name) {
		f.Dir, _ = storage.Split(name)
	}

	start, err := f.startOfManifest(ctx)
	if manifestStart.Match(start) {
		return f, nil
	}
	if !storage.TraitsOf(name).Listable {
		// Only such an address is surely a folder. Below a file, a server may answer anything.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(name, "/") {
			return f, err
		}
		return f, ErrNoIndex
	}
	if err != nil {
		return f, ErrNoIndex // whoever reads the name as files reports what is wrong with it
	}

	layers, err := store.List(ctx, storage.Join(f.Dir, layersDir))
	if err == nil && len(layers) == 0 {
		return f, ErrNoIndex
	}
	return f, err
}

func (f Folder) startOfManifest(ctx context.Context) ([]byte, error) {
	info, err := f.Store.Stat(ctx, f.manifestFile())
	if err != nil {
		return nil, err
	}
	stream := f.Store.Open(ctx, info)
	defer stream.Close()
	return io.ReadAll(io.LimitReader(stream, 64))
}
