package crawl

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// someCrawl is laid out as Common Crawl's files are. Its pages have about 80 KB, and pack to about a fifth.
func someCrawl(pages int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.2, 2, 50_000)
	word := func() string { return fmt.Sprintf("%x", (zipf.Uint64()+1)*40_503) }
	var file []byte
	for page := range pages {
		var html strings.Builder
		html.WriteString("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<!DOCTYPE html><html><body>")
		for range 100 + random.IntN(1000) {
			fmt.Fprintf(&html,
				"<li class=\"menu-item item-%s\"><a href=\"/%s/%s.html\">%s</a><p>%s %s %s %s.</p></li>\n",
				word(), word(), word(), word(), word(), word(), word(), word())
		}
		for _, record := range []string{
			makeRecord(fmt.Sprintf("request q%d h%[1]d", page), "GET / HTTP/1.1\r\nUser-Agent: CCBot/2.0\r\n\r\n"),
			makeRecord(fmt.Sprintf("response r%d h%[1]d Concurrent-To=q%[1]d Date=2024-05-18T01:58:10Z", page),
				html.String()),
			makeRecord(fmt.Sprintf("metadata m%d h%[1]d Concurrent-To=r%[1]d", page), "fetchTimeMs: 258\r\n"),
		} {
			file = compress.Gzip.Append(file, []byte(record))
		}
	}
	return file
}

// BenchmarkFilter holds the writing of kept, on one goroutine, against decompressing the same file.
func BenchmarkFilter(b *testing.B) {
	file := someCrawl(1500)
	source := table.Source{Store: storage.New(storage.Options{}), File: Stored(b, file), Codec: compress.Gzip}
	b.Run("gunzip", func(b *testing.B) {
		b.SetBytes(int64(len(file)))
		for b.Loop() {
			Must(io.Copy(io.Discard, compress.Gzip.NewReader(bytes.NewReader(file))))
		}
	})
	b.Run("kept", func(b *testing.B) {
		b.SetBytes(int64(len(file)))
		for b.Loop() {
			dropEveryTenth(b, Must(newReader(b.Context(), source)))
		}
	})
}

func dropEveryTenth(b *testing.B, reader *reader) {
	defer reader.Close()
	Check(b, reader.Start(table.Plan{Columns: []string{"url", "date"}, Outputs: []table.Output{{W: io.Discard}}}))
	columns := make([]table.Column, 2)
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			break
		}
		Check(b, err)
		marks := make([]bool, Must(batch.Decode(columns)))
		for row := range marks {
			marks[row] = row%10 != 9
		}
		Check(b, batch.Select(0, marks, true))
		Check(b, batch.Commit())
		batch.Release()
	}
	Check(b, reader.Finish())
}
