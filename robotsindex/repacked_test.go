package robotsindex

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// An extract is the same from the segment, from a repacked block, and when there is no room to repack.
func TestExtractsSurviveRepacking(t *testing.T) {
	const origins = 200
	originOf := func(i int) string { return fmt.Sprintf("https://s%d.example", i) }
	bodyOf := func(i int) string { return "User-agent: *" + strings.Repeat(fmt.Sprint("\nDisallow: /", i), 1+i%90) }
	read := func(_ context.Context, in *Writer) error {
		chunk := in.NewChunk()
		for i := range origins {
			body := func() ([]byte, bool) { return []byte(bodyOf(i)), true }
			Check(t, chunk.Add(&Record{URL: originOf(i) + "/robots.txt", Time: 1e9, Status: 200, Body: body}))
		}
		return in.Commit(chunk)
	}
	dir := t.TempDir()
	Must(Add(t.Context(), dir, []Source{{Name: "test", Read: read}}, BuildOptions{}))

	for _, taken := range []int{0, repackedBytes} {
		index := Must(Open(t.Context(), dir))
		index.extracts.size = taken
		h := index.NewHistory(false)
		for i := range origins {
			var c Capture
			h.Load(NewOrigin(originOf(i)))
			h.InEffect(1e9, &c)
			Equal(t, originOf(i), string(h.Text(h.Extract(&c, true))), bodyOf(i))
		}
		Check(t, h.Err())
		Equal(t, "blocks were kept", len(index.extracts.blocks) > len(h.extracts.blocks), taken == 0)
		h.Release()
		Check(t, index.Close())
	}
}
