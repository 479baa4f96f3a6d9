package crawl

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nlnwa/gowarc/v3"

	"github.com/robotsieve/robotsieve/internal/compress"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// theirs is what gowarc finds in a file, by record id.
type theirs struct {
	targets, faults map[string]string
	pages           []string
}

func readWithGowarc(t *testing.T, data []byte) theirs {
	reader := Must(gowarc.NewWarcFileReaderFromStream(bytes.NewReader(data), 0,
		gowarc.WithSyntaxErrorPolicy(gowarc.ErrWarn),
		gowarc.WithSpecViolationPolicy(gowarc.ErrWarn),
		gowarc.WithBufferTmpDir(t.TempDir())))
	found := theirs{targets: map[string]string{}, faults: map[string]string{}}
	for record, err := range reader.Records() {
		Check(t, err)
		header := record.WarcRecord.WarcHeader()
		id := header.Get(gowarc.WarcRecordID)
		faults, err := record.WarcRecord.ValidateDigest()
		Check(t, err)
		faults = append(faults, record.Validation...)
		found.targets[id] = header.Get(gowarc.WarcTargetURI)
		found.faults[id] = fmt.Sprint(faults)
		isPage := record.WarcRecord.Type()&(gowarc.Response|gowarc.Resource|gowarc.Conversion|gowarc.Revisit) != 0
		// gowarc gives no target in angle brackets, which is how some versions of wget name their log.
		target := found.targets[id]
		isLog := record.WarcRecord.Type() == gowarc.Resource && (target == "" || isCrawlerLog(target))
		if isPage && !isLog {
			found.pages = append(found.pages, id)
		}
		Check(t, record.Close())
	}
	Check(t, reader.Close())
	return found
}

// checkOutputs drops every other page. No record may be lost, or have a fault that it did not have before.
func checkOutputs(t *testing.T, file string, codec compress.Codec) theirs {
	// Unpacked, since gowarc reads only the first record of a gzip member.
	before := readWithGowarc(t, Must(io.ReadAll(codec.NewReader(strings.NewReader(file)))))
	got := Must(filter(t, file, codec, func(row int) bool { return row%2 == 0 }))
	var want [2][]string
	for row, id := range before.pages {
		want[row%2] = append(want[row%2], id)
	}

	parted := map[string]string{}
	for i, data := range []*bytes.Buffer{&got.Kept, &got.Dropped} {
		after := readWithGowarc(t, data.Bytes())
		Equal(t, "pages", after.pages, want[i])
		maps.Copy(parted, after.faults)
	}
	Equal(t, "kept and dropped", parted, before.faults)
	Equal(t, "annotated", readWithGowarc(t, got.Annotated.Bytes()), before)
	return before
}

func TestGowarcValidatesTheOutputs(t *testing.T) {
	const fields = " Date=2024-05-18T01:58:10Z Block-Digest=sha1:G4XKBDFLGPTRYAWGKHN4QOSHJUZMM5XK\n"
	lines := "= warcinfo 0 -" + fields + "+ resource 1 a" + fields + "+ metadata 2 a Concurrent-To=1" + fields +
		"- conversion 3 b" + fields
	l := newLayout(lines, "text")
	typed := func(record string) string {
		return strings.Replace(record, "Content-Length", "Content-Type: text/plain\r\nContent-Length", 1)
	}
	member := func(record string) string { return gzipped(typed(record)) }
	for file, codec := range map[string]compress.Codec{
		l.join("+-=", typed):          compress.None,
		l.join("+-=", member):         compress.Gzip,
		gzipped(l.join("+-=", typed)): compress.Gzip,
	} {
		Equal(t, "faults", checkOutputs(t, file, codec).faults["<urn:x:1>"], "[]")
	}
}

func TestRealFiles(t *testing.T) {
	names := Must(filepath.Glob(filepath.Join(Shared(t, "real/warc"), "*.warc*")))
	names = append(names, Shared(t, "real/services/whirlwind.warc.gz"))
	names = append(names, Shared(t, "real/services/whirlwind.warc.wet.gz"))
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			codec := compress.None
			if strings.HasSuffix(name, ".gz") {
				codec = compress.Gzip
			}
			Equal(t, "it has pages", len(checkOutputs(t, Read(name), codec).pages) > 0, true)
		})
	}
}
