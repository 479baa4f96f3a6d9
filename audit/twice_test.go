package audit

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestShardsThatAreCountedTwice(t *testing.T) {
	var s Summary
	s.Provenance.Inputs = []Input{{Path: "0.tar"}, {Path: "1.tgz"}, {Path: "2.parquet"}, {Path: "a/0.parquet"}}
	s.warnOfListedShards()
	Equal(t, "warnings", s.Warnings, nil)

	s.Provenance.Inputs = append(s.Provenance.Inputs, Input{Path: "0.parquet"}, Input{Path: "1.parquet"})
	s.warnOfListedShards()
	Says(t, s.Warnings[0], "2 tar shards", "counted twice")
}
