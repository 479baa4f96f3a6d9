package sinks

import (
	"slices"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/batch"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/policy"
)

// No two fields are alike, so that one written into another's column shows.
func TestEachColumnHoldsItsOwnField(t *testing.T) {
	full := policy.Ruling{
		Preference:    "disallow",
		Reason:        "rule",
		DecidedBy:     "token",
		Rule:          "Disallow: /",
		Line:          7,
		Status:        200,
		Basis:         "retrieval",
		Certainty:     "fresh",
		Evidence:      policy.GradeNamed("stale"),
		ContentUsage:  "allow",
		ContentSignal: "none",
		Vendors:       "GPTBot",
	}
	rows := &batch.Rows{
		Rulings:    []policy.Ruling{{Keep: true, Preference: "unknown"}, full},
		Index:      []int32{1, 0},
		CapturedAt: []int64{86400, 5},
		Twins:      map[int]string{0: "https://www.a.example"},
	}
	names := (&Target{Prefix: "r_"}).Columns()
	var got []string
	Check(t, SpellVerdicts(rows, func(_ int, values []string) error {
		var pairs []string
		for i, value := range values {
			if value != "" {
				pairs = append(pairs, names[i]+"="+value)
			}
		}
		got = append(got, strings.Join(pairs, " "))
		return nil
	}))
	Equal(t, "verdicts", got, []string{
		"r_keep=false r_preference=disallow r_reason=rule r_decided_by=token r_rule=Disallow: / r_line=7 " +
			"r_captured_at=1970-01-02T00:00:00Z r_status=200 r_basis=retrieval r_origin=https://www.a.example " +
			"r_certainty=fresh r_evidence=stale r_content_usage=allow r_content_signal=none r_vendors=GPTBot",
		"r_keep=true r_preference=unknown r_evidence=no_evidence",
	})
}

func TestTextColumnsReadBackWhatWasWritten(t *testing.T) {
	names := (&Target{}).Columns()
	for _, column := range TextColumns() {
		var ruling policy.Ruling
		column.Set(&ruling, "stale")
		rows := &batch.Rows{Rulings: []policy.Ruling{ruling}, Index: []int32{0}, CapturedAt: []int64{0}}
		Check(t, SpellVerdicts(rows, func(_ int, values []string) error {
			Equal(t, "the column that has the value", names[slices.Index(values, "stale")], column.Name)
			return nil
		}))
	}
}
