package sources

import (
	"bufio"
	"context"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/arc"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/wacz"
	"github.com/robotsieve/robotsieve/internal/format/warc"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/storage"
)

var waczFiles = captureKind{
	named: "a WACZ file (.wacz)",
	takes: func(file *File) bool { return strings.EqualFold(path.Ext(file.Rel), ".wacz") },
	split: (*captureReader).splitWACZ,
}

type readerAtFunc func(p []byte, offset int64) (int, error)

func (f readerAtFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

// readerAt reads one version of a file, and tells report of the bytes.
func (r *captureReader) readerAt(ctx context.Context, file storage.Info, report func(int64, int)) io.ReaderAt {
	read := func(p []byte, offset int64) (int, error) {
		if err := r.Store.ReadAt(ctx, file, p, offset); err != nil {
			return 0, err
		}
		report(int64(len(p)), 0)
		return len(p), nil
	}
	return io.NewSectionReader(readerAtFunc(read), 0, file.Size)
}

func isArchive(name string) bool {
	kind := format.Detect(name)
	return kind.Is(format.WARC) || kind.Is(arc.Format)
}

// splitWACZ makes a source of each archive in the file, so that a capture's place says which it is in.
func (r *captureReader) splitWACZ(ctx context.Context, file *File) (sources []robotsindex.Source, err error) {
	if err := table.RefuseLFSPointer(ctx, table.Source{Store: r.Store, File: file.Info}); err != nil {
		return nil, err
	}

	members, err := wacz.Members(r.readerAt(ctx, file.Info, func(int64, int) {}), file.Size, isArchive)
	if err != nil {
		return nil, err
	}

	for _, member := range members {
		read := func(r *captureReader, ctx context.Context, file *File, in *robotsindex.Writer) error {
			return r.readMember(ctx, file, &member, in)
		}
		source := r.source(*file, read)
		source.Name += "!/" + (&url.URL{Path: member.Name}).EscapedPath()
		source.Size = member.StoredSize
		sources = append(sources, source)
	}
	return sources, nil
}

func (r *captureReader) readMember(ctx context.Context, file *File, member *wacz.Member, in *robotsindex.Writer) error {
	content := bufio.NewReader(member.Open(r.readerAt(ctx, file.Info, r.OnRead)))
	kind := format.Detect(member.Name)
	codec, err := codecOf(content, kind)
	if err != nil {
		return err
	}

	quirks := warc.QuirksOf(member.Name, member.Name)
	if !member.Deflated && readsStoredBytes(kind, codec) {
		return r.readRecords(content, kind, quirks, in)
	}
	// Two layers of compression are held to one limit.
	text := codec.NewReader(content)
	defer text.Close()
	return r.readRecords(&unpacked{text: text, limit: member.Limit}, kind, quirks, in)
}
