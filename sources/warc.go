package sources

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/arc"
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

var arcFiles = captureKind{
	named: "an ARC file (.arc, .arc.gz)",
	takes: func(file *File) bool { return file.kind.Is(arc.Format) },
	read:  (*captureReader).readArchive,
}

var warcFiles = captureKind{
	named: "a WARC file (.warc, .warc.gz)",
	takes: func(file *File) bool { return file.kind.Is(format.WARC) },
	read:  (*captureReader).readArchive,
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

// readArchive reads a WARC, WAT or ARC file.
func (r *captureReader) readArchive(ctx context.Context, file *File, in *robotsindex.Writer) error {
	stream := r.Store.Open(ctx, file.Info)
	defer stream.Close()
	stored := bufio.NewReader(reportingReader{stream, r.OnRead})
	codec, err := codecOf(stored, file.kind)
	if err != nil {
		return err
	}

	quirks := warc.QuirksOf(file.Name, file.Rel)
	if readsStoredBytes(file.kind, codec) {
		return r.readRecords(stored, file.kind, quirks, in)
	}
	text := codec.NewReader(stored)
	defer text.Close()
	return r.readRecords(&unpacked{text: text, limit: math.MaxInt64}, file.kind, quirks, in)
}

const gzipMagic = "\x1f\x8b"

// codecOf knows gzip by the first bytes, since downloads gain and lose it without a change of name.
func codecOf(stored *bufio.Reader, kind format.Kind) (compress.Codec, error) {
	start, err := stored.Peek(len(gzipMagic))
	switch {
	case err != nil && err != io.EOF:
		return compress.None, err
	case string(start) == gzipMagic:
		return compress.Gzip, nil
	case kind.Codec == compress.Gzip && len(start) > 0:
		return compress.None, nil
	}
	return kind.Codec, nil
}

// readsStoredBytes reports whether the reader of records takes the stored bytes. That of WARC unpacks gzip
// member by member, to give their offsets and to go on after a corrupt one.
func readsStoredBytes(kind format.Kind, codec compress.Codec) bool {
	return codec == compress.None || codec == compress.Gzip && !kind.Is(arc.Format)
}

// unpacked is the text of a compressed archive. It names the place in its errors.
type unpacked struct {
	text            io.Reader
	position, limit int64
}

func (u *unpacked) Read(p []byte) (int, error) {
	n, err := u.text.Read(p)
	if u.position == 0 && bytes.HasPrefix(p[:n], []byte(gzipMagic)) {
		// The WARC reader would unpack it, and no limit would hold.
		return 0, errors.New("it is compressed twice over: unpack it once")
	}
	u.position += int64(n)
	if u.position > u.limit {
		err = compress.ErrExpands
	}
	if err != nil && err != io.EOF {
		return n, fmt.Errorf("offset %d of the unpacked text: %w", u.position, err)
	}
	return n, err
}

type recordReader interface {
	Next() (*warc.Record, error)
}

func (r *captureReader) openRecords(text io.Reader, kind format.Kind, chunk *robotsindex.Chunk) recordReader {
	switch {
	case kind.Is(arc.Format):
		records := arc.NewReader(text)
		if r.SkipBad {
			records.Skip = chunk.Skip
		}
		return records
	case r.Pages:
		return warc.NewMixedReader(text, func(answer *warc.Record) { noteRedirect(chunk, answer) })
	}
	return warc.NewReader(text)
}

func (r *captureReader) readRecords(
	text io.Reader, kind format.Kind, quirks warc.Quirks, in *robotsindex.Writer,
) error {
	chunk := in.NewChunk()
	records := r.openRecords(text, kind, chunk)
	for {
		record, err := records.Next()
		if err == io.EOF {
			return in.Commit(chunk)
		}
		if err == nil {
			err = r.addRecord(chunk, record, quirks)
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

func (r *captureReader) addRecord(chunk *robotsindex.Chunk, record *warc.Record, quirks warc.Quirks) error {
	if record.URI != "" && !strings.EqualFold(record.URI[:min(4, len(record.URI))], "http") {
		return nil // such as a dns: record
	}
	if r.Pages {
		return addWithPage(chunk, record, quirks)
	}
	return addCapture(chunk.Add, record, quirks)
}

func addCapture(add func(*robotsindex.Record) error, record *warc.Record, quirks warc.Quirks) error {
	fetched, response, err := quirks.Read(record)
	if err != nil {
		return err
	}

	// An address that is not a valid URL can be neither a page's origin nor a redirect's target.
	_ = add(&robotsindex.Record{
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
