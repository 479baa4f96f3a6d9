package delta

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestCheckpointPartMayLackColumns(t *testing.T) {
	type transaction struct {
		App string `parquet:"appId"`
	}
	type row struct {
		Transaction transaction `parquet:"txn"`
	}
	var part, other bytes.Buffer
	Check(t, parquet.Write(&part, []row{{}}))
	Check(t, parquet.Write(&other, []transaction{{}}))

	table := Must(log{part1: part.String(), part2: checkpointOf("a"), "6.json": start}.read(t))
	Equal(t, "live files", len(table.Files), 1)

	_, err := log{part1: other.String(), part2: checkpointOf("a"), "6.json": start}.read(t)
	Fails(t, err, "no column of actions")
}
