package format

import (
	"io"
	"runtime"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// liveBytes collects twice, which also empties the pools.
func liveBytes() int {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// A reader that takes in the whole file, or keeps what it has passed or written, holds more than half of it.
func (s subject) holdsLittle(t *testing.T) {
	Bulky(t)
	const size = 12 << 20
	file := Stored(t, s.make(t, someURLs(s.rowsIn(t, size))))
	plan := table.Plan{Columns: []string{"url"}, Outputs: []table.Output{{W: io.Discard}}}

	before := liveBytes()
	reader := Must(s.kind.Open(t.Context(), storage.New(storage.Options{}), file, nil))
	defer reader.Close()
	Check(t, reader.Start(plan))
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			break
		}
		Check(t, err)
		dropFirstRow(t, batch, len(plan.Outputs))

		held := liveBytes() - before
		if held > size/2 {
			t.Fatalf("%d bytes are held for a file of %d", held, file.Size)
		}
	}
	Check(t, reader.Finish())
}

func dropFirstRow(t *testing.T, batch table.Batch, outputs int) {
	defer batch.Release()
	Check(t, batch.Load(t.Context()))
	dropped := make([]bool, Must(batch.Decode(make([]table.Column, 1))))
	if outputs > 0 && len(dropped) > 0 {
		dropped[0] = true
		Check(t, batch.Select(0, dropped, false))
	}
	Check(t, batch.Commit())
}
