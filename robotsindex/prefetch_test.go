package robotsindex

import (
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// Asking the disk ahead must change no answer, for origins that the index has and for those that it lacks.
func TestPrefetchFromAnIndexThatExceedsMemory(t *testing.T) {
	x := Must(Open(t.Context(), copyOfFixture(t, "index-3")))
	defer x.Close()
	var origins []Origin
	Check(t, x.Export(t.Context(), func(r *Record) error {
		origins = append(origins, NewOrigin(strings.Clone(strings.TrimSuffix(r.URL, robotsPath))), NewOrigin(r.URL+"x"))
		return nil
	}))

	h := x.NewHistory(false)
	defer h.Release()
	var want []bool
	for _, origin := range origins {
		want = append(want, h.Load(origin))
	}

	x.exceedsMemory = true
	h.Prefetch(origins)
	for i, origin := range origins {
		Equal(t, origin.Name, h.Load(origin), want[i])
	}
	Check(t, h.Err())
}
