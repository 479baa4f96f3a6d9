package sources

import (
	"context"
	"errors"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/formats"
	"github.com/robotsieve/robotsieve/internal/formats/warc"
	"github.com/robotsieve/robotsieve/internal/squeeze"
	"github.com/robotsieve/robotsieve/internal/when"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

var warcFiles = captureKind{
	named: "a WARC file (.warc, .warc.gz)",
	takes: func(file *File) bool { return file.kind.Is(formats.WARC) },
	read:  (*captureReader).readWARC,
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
	stream := r.Store.Open(ctx, file.Info)
	defer stream.Close()
	codec := squeeze.None // the WARC reader sees to gzip
	if file.kind.Codec == squeeze.Zstd {
		codec = squeeze.Zstd
	}
	text := codec.NewReader(reportingReader{stream, r.OnRead})
	defer text.Close()

	records := warc.NewReader(text)
	chunk := in.NewChunk()
	quirks := quirksOf(file)
	for {
		record, err := records.Next()
		if err == io.EOF {
			return in.Commit(chunk)
		}
		if err == nil {
			err = quirks.add(chunk, record)
		}
		if _, corrupt := errors.AsType[*warc.Corrupt](err); corrupt && r.SkipBad {
			chunk.Skip()
			continue
		}
		if err != nil {
			return err
		}

		if !chunk.Full() {
			continue
		}
		if err := in.Commit(chunk); err != nil {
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
