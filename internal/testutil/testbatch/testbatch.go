// Package testbatch makes batches of decided rows for tests.
package testbatch

import (
	"strings"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

var (
	keptRuling = policy.Ruling{
		Keep:       true,
		Preference: "none",
		Reason:     "no_token",
		Basis:      "retrieval",
		Consulted:  "retrieval",
		Evidence:   policy.Fresh,
		Refusing:   policy.Vendors,
		Vendors:    "A,B",
		Notes:      robotstxt.NearMiss,
	}
	droppedRuling = policy.Ruling{
		Preference: "disallow",
		Reason:     "rule",
		Basis:      "retrieval",
		Consulted:  "retrieval",
		DecidedBy:  "token",
		Evidence:   policy.Fresh,
		Refusing:   policy.Token,
		Rule:       "Disallow: /<script>",
		Line:       2,
	}
)

// Of drops the rows whose path starts with /d.
func Of(urls ...string) *batch.Rows {
	b := &batch.Rows{
		URLs:       urls,
		Rulings:    []policy.Ruling{keptRuling, droppedRuling},
		Times:      make([]int64, len(urls)),
		Timings:    make([]batch.Timing, len(urls)),
		CapturedAt: make([]int64, len(urls)),
		Index:      make([]int32, len(urls)),
		OriginIDs:  make([]uint32, len(urls)),
	}
	for i, url := range urls {
		origin, path, _ := weburl.Split(url)
		b.Origins = append(b.Origins, robotsindex.NewOrigin(origin))
		b.Tokens = append(b.Tokens, 10)
		if strings.HasPrefix(path, "/d") {
			b.Index[i] = 1
		}
	}
	return b
}
