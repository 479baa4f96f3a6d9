package pipeline

// This file finds the parts of a finished run again: its manifest, its outputs and its inputs.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func (f folder) manifest(ctx context.Context) (*Manifest, error) {
	m, _, err := read[Manifest](ctx, f, manifestPath)
	switch {
	case errors.Is(err, errUnreadable):
		return nil, checkf("%w", err)
	case errors.Is(err, fs.ErrNotExist):
		return nil, checkf("%s is missing, so the run is not whole: "+
			"run the job again, or filter report for a sharded one", f.at(manifestPath))
	}
	return m, err
}

// outputPath is the place of one output of an input, below the run's folder.
func outputPath(in *audit.Input, kind sinks.Kind) string {
	return kind.Path(sources.NamesOf(in.Path))
}

// tableAt finds a file of rows below the folder.
func (f folder) tableAt(ctx context.Context, rel string) (*sources.File, error) {
	if !filepath.IsLocal(rel) {
		return nil, fmt.Errorf("%s names a file outside the folder: %s", f.at(manifestPath), rel)
	}
	info, err := f.store.Stat(ctx, f.at(rel))
	return new(sources.NewFile(f.store, info, rel)), err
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

// An inputFinder finds the inputs of a finished run.
type inputFinder struct {
	store *storage.Store
	moved map[string]*sources.File // by path; nil if the corpus is where it was
	// These are the run's. Without them an input can be known only by its fingerprint or its bytes.
	run      folder
	settings *Settings
}

// of returns a finder for the inputs of one run.
func (f *inputFinder) of(run folder, m *Manifest) *inputFinder {
	return &inputFinder{store: f.store, moved: f.moved, run: run, settings: &m.Settings}
}

func newInputFinder(ctx context.Context, store *storage.Store, names []string) (*inputFinder, error) {
	finder := &inputFinder{store: store}
	if len(names) == 0 {
		return finder, nil
	}
	files, err := sources.FindCorpus(ctx, store, names)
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

func (f *inputFinder) places(inputs []audit.Input) []string {
	places := make([]string, len(inputs))
	for i := range inputs {
		places[i] = f.place(&inputs[i])
	}
	return places
}

// find fails if the input is not there, or is known to have changed. It is for a caller that checks every row itself.
func (f *inputFinder) find(ctx context.Context, in *audit.Input) (*sources.File, error) {
	return f.findAtLeast(ctx, in, unproven)
}

// findSame fails unless the input is there, and known to have the rows that it had in the run.
func (f *inputFinder) findSame(ctx context.Context, in *audit.Input) (*sources.File, error) {
	return f.findAtLeast(ctx, in, sameRows)
}

func (f *inputFinder) findAtLeast(ctx context.Context, in *audit.Input, least likeness) (*sources.File, error) {
	found, err := f.locate(ctx, in)
	if err != nil {
		return nil, err
	}
	like, err := f.compare(ctx, found, in)
	switch {
	case err != nil:
		return nil, err
	case like == different:
		return nil, errors.New("it has changed since the run")
	case like < least:
		return nil, fmt.Errorf("it was copied or written to since the run, whose release noted too little to tell " +
			"that it is the same: run the job again with --update")
	}
	if !found.file.RestorePartition(in.Fingerprint) {
		return nil, errors.New("its partition values have changed since the run")
	}
	return found.file, nil
}

func (f *inputFinder) locate(ctx context.Context, in *audit.Input) (*foundInput, error) {
	file := f.moved[in.Path]
	if f.moved == nil {
		info, err := f.store.Stat(ctx, in.Source)
		if err != nil {
			return nil, err
		}
		file = new(sources.NewFile(f.store, info, in.Path))
	}
	if file == nil {
		return nil, errors.New("it is not among the files given")
	}
	return newFoundInput(ctx, f.store, file)
}

func (f *inputFinder) compare(ctx context.Context, found *foundInput, in *audit.Input) (likeness, error) {
	if f.settings == nil {
		return found.compare(ctx, pastInput{identity: identityOf(in)})
	}
	was, err := f.run.pastInput(ctx, f.settings, in)
	if err != nil {
		return unproven, err
	}
	return found.compare(ctx, was)
}
