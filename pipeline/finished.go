package pipeline

// This file finds the parts of a finished run again: its manifest, its outputs and its inputs.

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

func (f folder) manifest(ctx context.Context) (*Manifest, error) {
	m, _, err := read[Manifest](ctx, f, manifestPath)
	switch {
	case errors.Is(err, errUnreadable):
		return nil, checkf("%w", err)
	case err == nil && m == nil:
		return nil, checkf("%s is missing, so the run is not whole: "+
			"run the job again, or %s for a sharded one", f.at(manifestPath), hint.Report)
	}
	return m, err
}

// outputPath is the place of one output of an input, below the run's folder.
func outputPath(in *audit.Input, kind sinks.Kind) string {
	return sources.NewFile(storage.Info{}, in.Path).Path(kind)
}

// tableAt finds a file of rows below the folder.
func (f folder) tableAt(ctx context.Context, rel string) (*sources.File, error) {
	if !filepath.IsLocal(rel) {
		return nil, fmt.Errorf("%s names a file outside the folder: %s", f.at(manifestPath), rel)
	}
	info, err := f.store.Stat(ctx, f.at(rel))
	return new(sources.NewFileIn(f.store, info, rel)), err
}

// readTable is told the job's CSVEscape, since an output keeps the dialect of its input.
func (f folder) readTable(ctx context.Context, rel, escape string, columns ...string) (*sources.Cursor, error) {
	return f.readWithURLs(ctx, rel, escape, nil, columns...)
}

func (f folder) readWithURLs(
	ctx context.Context, rel, escape string, urlColumns []string, columns ...string,
) (*sources.Cursor, error) {
	file, err := f.tableAt(ctx, rel)
	if err != nil {
		return nil, err
	}
	rows, err := sources.NewURLCursor(ctx, file.EscapedBy(escape), urlColumns, columns...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.at(rel), err)
	}
	return rows, nil
}

func (f folder) readOutput(
	ctx context.Context, in *audit.Input, kind sinks.Kind, escape string, columns ...string,
) (*sources.Cursor, error) {
	return f.readTable(ctx, outputPath(in, kind), escape, columns...)
}

// isTrue reads a boolean as any format's reader spells it.
func isTrue(text string) bool { return text == "1" || text == "true" }

// sameFile can compare fingerprints only if they are of one kind: a copy in S3 has another.
// It leaves out their partition values, which depend on the job.
func sameFile(a, b *audit.Input) bool {
	kindA, _, _ := strings.Cut(a.Fingerprint, ":")
	sameKind := strings.HasPrefix(b.Fingerprint, kindA)
	bytesA, _, _ := strings.Cut(a.Fingerprint, sources.KeysMark)
	bytesB, _, _ := strings.Cut(b.Fingerprint, sources.KeysMark)
	return a.Path == b.Path && a.Size == b.Size && (bytesA == bytesB || !sameKind)
}

// An inputFinder finds the inputs of a finished run.
type inputFinder struct {
	store *Store
	moved map[string]*sources.File // by path; nil if the corpus is where it was
}

func newInputFinder(ctx context.Context, store *Store, names []string) (*inputFinder, error) {
	finder := &inputFinder{store: store}
	if len(names) == 0 {
		return finder, nil
	}
	files, err := sources.FindCorpusIn(ctx, store, names)
	if err != nil {
		return nil, err
	}
	finder.moved = map[string]*sources.File{}
	for i := range files {
		finder.moved[files[i].Rel] = &files[i]
	}
	return finder, nil
}

// place is where an input should be now.
func (f *inputFinder) place(in *audit.Input) string {
	if file := f.moved[in.Path]; file != nil {
		return file.Name
	}
	return in.Source
}

// find fails unless the input is there, and as it was in the run.
func (f *inputFinder) find(ctx context.Context, in *audit.Input) (*sources.File, error) {
	file := f.moved[in.Path]
	if f.moved == nil {
		info, err := f.store.Stat(ctx, in.Source)
		if err != nil {
			return nil, err
		}
		file = new(sources.NewFileIn(f.store, info, in.Path))
	}
	if file == nil {
		return nil, errors.New("it is not among the files given")
	}

	fingerprint, err := file.Fingerprint(ctx)
	if err != nil {
		return nil, err
	}
	if !sameFile(in, &audit.Input{Path: in.Path, Size: file.Size, Fingerprint: fingerprint}) {
		return nil, errors.New("it has changed since the run")
	}
	if !file.RestorePartition(in.Fingerprint) {
		return nil, errors.New("its partition values have changed since the run")
	}
	return file, nil
}
