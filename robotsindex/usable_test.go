package robotsindex

import (
	"fmt"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// A site that fails for years must not cost each of its rows a walk over those years.
func TestLongRunsAreWalkedOnce(t *testing.T) {
	const run = 2000
	url := origin(0) + robotsPath
	for _, status := range []int{503, 301, 304} {
		fetches := []fetch{{url: url, time: 0, status: 200}, {url: url, time: run + 1, status: 404}}
		for time := range int64(run) {
			fetches = append(fetches, fetch{url: url, time: time + 1, status: status, location: url})
		}
		dir := t.TempDir()
		Must(Add(t.Context(), dir, split(fetches, len(fetches)), BuildOptions{}))
		x := Must(Open(t.Context(), dir))
		h := x.NewHistory(false)

		for time := range int64(run) {
			want := [2]int64{0, run + 1}
			if status == 304 {
				want = [2]int64{time, time + 1}
			}
			var before, after Capture
			found := h.Load(NewOrigin(origin(0))) && h.InEffect(time, &before) && h.Next(time, &after)
			Equal(t, fmt.Sprint(status, " found at ", time), found && before.HasFile, true)
			Equal(t, fmt.Sprint(status, " at ", time), [2]int64{before.Time, after.Time}, want)
		}
		Equal(t, fmt.Sprint(status, " took ", h.fetchesRead), h.fetchesRead < 30*run, true)
		h.Release()
		Check(t, x.Close())
	}
}

func TestRememberedCapturesAreTheWalkedOnes(t *testing.T) {
	x := Must(Open(t.Context(), Repo("testdata/formats/index-1")))
	defer x.Close()
	h := x.NewHistory(false)
	defer h.Release()
	describe := func(found bool, c *Capture) string {
		if !found {
			return "none"
		}
		return fmt.Sprint(c.Time, c.Status, string(h.Body(c)))
	}
	for host := range hosts {
		h.Load(NewOrigin(origin(host)))
		h.cacheUsable(&h.loaded, h.entries)
		for at := range int64(2 * steps) {
			var got, want Capture
			time := at / 2 * step
			direction := int(at%2*2 - 1)
			Equal(t, fmt.Sprint(host, " at ", at),
				describe(h.search(&h.loaded, h.entries, time, direction, &got), &got),
				describe(h.walk(&h.loaded, h.entries, time, direction, &want), &want))
		}
	}
}

func TestRefusedReplacementsEnd(t *testing.T) {
	err := localFolder(t.TempDir()).update(t.Context(), func(*manifest) error { return storage.ErrConflict })
	Fails(t, err, "index.json", "conditional writes")
}
