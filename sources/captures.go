package sources

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

// CaptureOptions say how files of captures are read.
type CaptureOptions struct {
	// FetchedAt is the time of the captures that have none of their own.
	FetchedAt  string
	TimeFormat string
	// CSVEscape is as in Layout.
	CSVEscape string
	// SkipBad counts a record that is corrupt or dated in the future, and goes on.
	SkipBad bool
	// Pages reads archives, and WAT files, for the headers and meta tags of their pages. Of their captures only
	// those of robots.txt, tdmrep.json and ai.txt are then kept, with the redirects that follow in the same file.
	Pages bool
	// CrawlBase is where cc: sources are read from.
	CrawlBase string
	// OnRead, if set, is told of bytes as they are read and of files as they end. Calls may overlap.
	OnRead func(bytes int64, files int)
	// Store is where the files are read from. If it is nil, the context's storage settings hold.
	Store *storage.Store
}

// A captureKind is a kind of file that holds captures. It has one of read, split and gather.
type captureKind struct {
	// named tells a user how such a file is known.
	named string
	takes func(*File) bool
	// check, if set, refuses a file that cannot be read with these options.
	check func(*captureReader, *File) error
	// read is for a kind whose every file is a source.
	read readFunc
	// split is for a kind whose every file holds several sources.
	split func(*captureReader, context.Context, *File) ([]robotsindex.Source, error)
	// gather is for a kind whose files under one name make one source.
	gather func(r *captureReader, name string, files []File) robotsindex.Source
}

type readFunc func(*captureReader, context.Context, *File, *robotsindex.Writer) error

// captureKinds is every kind. A file belongs to the first that takes it.
var captureKinds = []*captureKind{
	&warcFiles,
	&watFiles,
	&arcFiles,
	&waczFiles,
	&snapshotTables,
	&hostFiles,
}

type captureReader struct {
	CaptureOptions
	parser    timeparse.Parser
	fetchedAt int64
}

// FindCaptures lists the sources that names stand for: WARC, ARC and WACZ files,
// snapshot tables, folders of files named by host, and cc:CC-MAIN-YYYY-WW for a crawl.
func FindCaptures(
	ctx context.Context, names []string, options CaptureOptions,
) (sources []robotsindex.Source, err error) {
	options.Store = cmp.Or(options.Store, storage.Default)
	r, err := newCaptureReader(options)
	if err != nil {
		return nil, err
	}

	for _, name := range names {
		found, err := r.find(ctx, name)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	return sources, nil
}

func newCaptureReader(options CaptureOptions) (*captureReader, error) {
	parser, err := timeparse.NewParser(options.TimeFormat, false)
	if err != nil {
		return nil, err
	}
	fetchedAt, err := parser.Parse(options.FetchedAt)
	if err != nil && options.FetchedAt != "" {
		return nil, badTime("--fetched-at", options.FetchedAt, err)
	}
	if timeparse.IsFuture(fetchedAt) {
		return nil, fmt.Errorf("--fetched-at %q: %w", options.FetchedAt, timeparse.ErrFuture)
	}

	options.CSVEscape, err = normalEscape(options.CSVEscape)
	if err != nil {
		return nil, err
	}

	if options.OnRead == nil {
		options.OnRead = func(int64, int) {}
	}
	return &captureReader{CaptureOptions: options, parser: parser, fetchedAt: fetchedAt}, nil
}

func (r *captureReader) find(ctx context.Context, name string) (sources []robotsindex.Source, err error) {
	if crawl, ok := strings.CutPrefix(name, "cc:"); ok {
		return r.findCrawl(ctx, crawl)
	}
	files, err := expandCaptures(ctx, r.Store, name)
	if err != nil {
		return nil, err
	}

	gathered := map[*captureKind][]File{}
	for _, file := range files {
		kind, err := r.kindOf(&file)
		if err != nil {
			return nil, err
		}
		switch {
		case kind.gather != nil:
			gathered[kind] = append(gathered[kind], file)
		case kind.split != nil:
			parts, err := kind.split(r, ctx, &file)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", storage.Public(file.Name), err)
			}
			sources = append(sources, parts...)
		default:
			sources = append(sources, r.source(file, kind.read))
		}
	}

	for _, kind := range captureKinds {
		if len(gathered[kind]) > 0 {
			sources = append(sources, kind.gather(r, name, gathered[kind]))
		}
	}
	return sources, nil
}

func (r *captureReader) kindOf(file *File) (*captureKind, error) {
	i := slices.IndexFunc(captureKinds, func(kind *captureKind) bool { return kind.takes(file) })
	if i < 0 {
		return nil, fmt.Errorf("%s is not named like %s: rename it, or pick the files with a glob",
			storage.Public(file.Name), describeKinds())
	}

	kind := captureKinds[i]
	if kind.check == nil {
		return kind, nil
	}
	return kind, kind.check(r, file)
}

func describeKinds() string {
	var names []string
	for _, kind := range captureKinds {
		names = append(names, kind.named)
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

func (r *captureReader) source(file File, read readFunc) robotsindex.Source {
	return robotsindex.Source{
		Name:        storage.Absolute(file.Name),
		Size:        file.Size,
		Version:     versionOf(&file),
		Unversioned: file.Version == "",
		Read: func(ctx context.Context, in *robotsindex.Writer) error {
			defer r.OnRead(0, 1)
			if err := table.RefuseLFSPointer(ctx, table.Source{Store: r.Store, File: file.Info}); err != nil {
				return err
			}
			return read(r, ctx, &file, in)
		},
	}
}

// versionOf also tells apart addresses that differ only in what their public name leaves out, such as a query.
func versionOf(file *File) string {
	if storage.Public(file.Name) == file.Name {
		return file.Version
	}
	return file.Version + " " + storage.SumOf([]byte(file.Name)).SHA256
}
