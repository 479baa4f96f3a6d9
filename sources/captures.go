package sources

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/formats/warc"
	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/storage"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// DefaultCrawlBase is Common Crawl's public host.
const DefaultCrawlBase = "https://data.commoncrawl.org"

// CaptureOptions say how files of captures are read.
type CaptureOptions struct {
	// FetchedAt is the time of the captures that have none of their own.
	FetchedAt  string
	TimeFormat string
	// SkipBad counts a corrupt record and goes on.
	SkipBad bool
	// CrawlBase is where cc: sources are read from.
	CrawlBase string
	// OnRead, if set, is told of bytes as they are read and of files as they end. Calls may overlap.
	OnRead func(bytes int64, files int)
}

type captureReader struct {
	CaptureOptions
	parser    when.Parser
	fetchedAt int64
}

// FindCaptures lists the sources that names stand for: WARC files, snapshot
// tables, folders of files named by host, and cc:CC-MAIN-YYYY-WW for a crawl.
func FindCaptures(ctx context.Context, names []string, options CaptureOptions) (sources []robotsindex.Source, err error) {
	r := &captureReader{CaptureOptions: options}
	if r.parser, err = when.NewParser(r.TimeFormat, false); err != nil {
		return nil, err
	}
	if r.fetchedAt, err = r.parser.Parse(r.FetchedAt); err != nil && r.FetchedAt != "" {
		return nil, fmt.Errorf("--fetched-at %q: %w (2026-11-30 and 2026-11-30T12:00:00Z always work)", r.FetchedAt, err)
	}
	if r.OnRead == nil {
		r.OnRead = func(int64, int) {}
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

func (r *captureReader) find(ctx context.Context, name string) (sources []robotsindex.Source, err error) {
	if crawl, ok := strings.CutPrefix(name, "cc:"); ok {
		return r.findCrawl(ctx, crawl)
	}
	files, err := expand(ctx, name)
	if err != nil {
		return nil, err
	}

	var byHost []File
	for _, file := range files {
		switch {
		case file.format == warcFormat:
			sources = append(sources, r.source(file, r.readWARC))
		case file.format != unknownFormat:
			sources = append(sources, r.source(file, r.readTable))
		case hostOf(file.Rel) == "":
			return nil, fmt.Errorf("%s is not named like a WARC file (.warc, .warc.gz), a snapshot table (%s) or a host: "+
				"rename it, or pick the files with a glob", storage.Public(file.Name), corpusEndings)
		case r.FetchedAt == "":
			return nil, fmt.Errorf("%s is neither a WARC file nor a snapshot table: if it is the robots.txt of the host %s, "+
				"say when it was fetched with --fetched-at", storage.Public(file.Name), hostOf(file.Rel))
		default:
			byHost = append(byHost, file)
		}
	}
	if byHost != nil {
		sources = append(sources, r.hostFolder(name, byHost))
	}
	return sources, nil
}

func (r *captureReader) findCrawl(ctx context.Context, crawl string) (sources []robotsindex.Source, err error) {
	files, err := r.listCrawl(ctx, crawl)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		source := r.source(file, r.readWARC)
		source.Unversioned = false // its name is its version
		sources = append(sources, source)
	}
	return sources, nil
}

func (r *captureReader) source(file File, read func(context.Context, *File, *robotsindex.Intake) error) robotsindex.Source {
	return robotsindex.Source{
		Name:        storage.Absolute(file.Name),
		Size:        file.Size,
		Version:     versionOf(&file),
		Unversioned: file.Version == "",
		Read: func(ctx context.Context, in *robotsindex.Intake) error {
			defer r.OnRead(0, 1)
			return read(ctx, &file, in)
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

// firstCrawl is the first that has an archive of robots.txt files.
const firstCrawl = "CC-MAIN-2016-36"

var crawlID = regexp.MustCompile(`^CC-MAIN-\d{4}-\d{2}$`)

// listCrawl makes one request. The files of a published crawl never change, so they need no more.
func (r *captureReader) listCrawl(ctx context.Context, crawl string) (files []File, err error) {
	if crawl = strings.ToUpper(crawl); !crawlID.MatchString(crawl) {
		return nil, fmt.Errorf("cc:%s names no crawl: write it as cc:CC-MAIN-2026-47", crawl)
	}
	if crawl < firstCrawl {
		return nil, fmt.Errorf("cc:%s has no robots.txt files: Common Crawl's archives of them begin with %s", crawl, firstCrawl)
	}
	base := cmp.Or(r.CrawlBase, DefaultCrawlBase)
	list := storage.Open(ctx, storage.Info{Name: storage.Join(base, "crawl-data", crawl, "robotstxt.paths.gz"), Size: -1})
	defer list.Close()
	lines := bufio.NewScanner(io.LimitReader(squeeze.Gzip.NewReader(list), 1<<30))
	for lines.Scan() {
		if rel := strings.TrimSpace(lines.Text()); rel != "" {
			file := NewFile(storage.Info{Name: storage.Join(base, rel), Size: -1}, rel)
			if files = append(files, file); file.format != warcFormat || !filepath.IsLocal(rel) {
				return nil, fmt.Errorf("the list of crawl %s has %q, which is no WARC file below %s: check --cc-base", crawl, plain.Cut(rel, 200), storage.Public(base))
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("listing the robots.txt files of crawl %s: %w", crawl, err)
	}
	return files, nil
}

type reportingReader struct {
	io.Reader
	report func(bytes int64, files int)
}

func (r reportingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.report(int64(n), 0)
	return n, err
}

func (r *captureReader) readWARC(ctx context.Context, file *File, in *robotsindex.Intake) error {
	stream := storage.Open(ctx, file.Info)
	defer stream.Close()
	codec := squeeze.None // the WARC reader sees to gzip
	if file.codec == squeeze.Zstd {
		codec = squeeze.Zstd
	}
	text := codec.NewReader(reportingReader{stream, r.OnRead})
	defer text.Close()

	records := warc.NewReader(text)
	chunk := in.NewChunk()
	quirks := quirksOf(file)
	for {
		record, err := records.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failure
			return in.Commit(chunk)
		}
		if err == nil {
			err = quirks.add(chunk, record)
		}
		_, corrupt := errors.AsType[*warc.Corrupt](err)
		switch {
		case corrupt && r.SkipBad:
			chunk.Skip()
			continue
		case err == nil && chunk.Full():
			err = in.Commit(chunk)
		}
		if err != nil {
			return err
		}
	}
}

// warcQuirks are the known faults of one WARC file.
type warcQuirks struct {
	// If clamped is set, the dates are right only so far as they lie between these.
	from, to  int64
	clamped   bool
	spareLine bool
}

// spareLineName matches the files of CC-MAIN-2018-34, the one crawl of that August, with a CRLF before each body.
var spareLineName = regexp.MustCompile(`CC-MAIN-2018-34/|CC-MAIN-201808\d{8}-`)

func quirksOf(file *File) *warcQuirks {
	q := &warcQuirks{spareLine: spareLineName.MatchString(filepath.ToSlash(file.Name))}
	q.from, q.to, q.clamped = when.UntrustedWindow(path.Base(file.Rel))
	return q
}

func (q *warcQuirks) add(chunk *robotsindex.Chunk, record *warc.Record) error {
	if record.URI != "" && !strings.EqualFold(record.URI[:min(4, len(record.URI))], "http") {
		return nil // such as a dns: record
	}
	fetched, err := when.Parser{}.Parse(record.Date)
	if err != nil || record.URI == "" {
		return &warc.Corrupt{Offset: record.Offset, Err: errors.New("it lacks a WARC-Target-URI or a valid WARC-Date")}
	}
	if q.clamped {
		fetched = min(max(fetched, q.from), q.to)
	}
	response := record.Response()
	if q.spareLine {
		response.TrimSpareLine()
	}

	// An address that is not a valid URL can be neither a page's origin nor a redirect's target.
	_ = chunk.Add(&robotsindex.Record{
		URL:      record.URI,
		Time:     fetched,
		Status:   response.Status,
		Location: response.Location,
		Body:     func() ([]byte, bool) { return response.Body(robotstxt.MaxSize) },
		Digest:   record.Digest,
		Revisit:  response.IsRevisit(),
		Place:    record.Offset,
	})
	return nil
}
