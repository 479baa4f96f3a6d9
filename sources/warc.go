package sources

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/formats"
	"github.com/robotsieve/robotsieve/internal/formats/warc"
	"github.com/robotsieve/robotsieve/internal/squeeze"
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
	codec := file.kind.Codec
	if codec == squeeze.Gzip {
		codec = squeeze.None // the WARC reader sees to gzip
	}
	text := codec.NewReader(reportingReader{stream, r.OnRead})
	defer text.Close()

	records := warc.NewReader(text)
	chunk := in.NewChunk()
	quirks := warc.QuirksOf(file.Name, file.Rel)
	for {
		record, err := records.Next()
		if err == io.EOF {
			return in.Commit(chunk)
		}
		if err == nil {
			err = addRecord(chunk, record, quirks)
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

func addRecord(chunk *robotsindex.Chunk, record *warc.Record, quirks warc.Quirks) error {
	if record.URI != "" && !strings.EqualFold(record.URI[:min(4, len(record.URI))], "http") {
		return nil // such as a dns: record
	}
	fetched, response, err := quirks.Read(record)
	if err != nil {
		return err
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
