package robotsindex

import (
	"fmt"
	"os"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// The second release wrote the fixture from rules-2.jsonl. Its extracts lack the DisallowAITraining lines, and it
// noted ai=n as a bad label. Never write it again.
func TestOlderRulesGiveTodaysAnswers(t *testing.T) {
	ctx := t.Context()
	compacted := t.TempDir()
	Check(t, os.CopyFS(compacted, os.DirFS("testdata/rules-2")))
	Equal(t, "compacted", Must(Compact(ctx, compacted, BuildOptions{})), true)

	for _, dir := range []string{"testdata/rules-2", compacted} {
		x := Must(Open(ctx, dir))
		h := x.NewHistory(false)
		// Out of order, so that a block is read again from its middle.
		for _, host := range []int{3, 0, 5, 1, 4, 2} {
			var c Capture
			what := fmt.Sprint(dir, ", host ", host)
			Equal(t, what, h.Load(NewOrigin(origin(host))) && h.InEffect(endOfTime, &c), true)

			var want robotstxt.Reduced
			want.Reduce(h.Body(&c))
			Equal(t, what+", notes", c.Notes, want.Notes)
			for withWildcard, text := range map[bool][]byte{false: want.Signals, true: want.Crawl} {
				extract := h.Extract(&c, withWildcard)
				Equal(t, what+", text", string(h.Text(extract)), string(text))
				Equal(t, what+", hash", extract.Hash, extractHash(text))
			}
			if host == 5 {
				Says(t, string(h.Text(h.Extract(&c, false))), "DisallowAITraining: /")
			}
		}
		Check(t, h.Err())
		Check(t, x.Close())
	}
}

// Earlier releases took such a capture, whatever its time.
func TestACaptureFromTheFutureWithdrawsNothing(t *testing.T) {
	const past, future = 1_700_000_000, 1 << 36
	dir := t.TempDir()
	url := origin(0) + "/robots.txt"
	captures := source("a", fetch{url: url, time: past, status: 200}, fetch{url: url, time: future, status: 404})
	Must(Add(t.Context(), dir, []Source{captures}, BuildOptions{}))
	x := Must(Open(t.Context(), dir))
	defer x.Close()
	h := x.NewHistory(false)

	Equal(t, "newest", h.Newest(), past)
	var c Capture
	Equal(t, "found", h.Load(NewOrigin(origin(0))) && h.InEffect(endOfTime, &c), true)
	Equal(t, "in effect", c.Time, past)
}
