// Package audit counts what a run did, in counts that merge in any order, and
// renders them as the report.
package audit

import (
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/tally"
)

// The types that the other stages of a run share with this one.
type (
	// Counts is everything that is counted but the origins. The zero value counts nothing.
	Counts = tally.Counts
	// Table splits the rows by one property. Each row is in exactly one of its tallies.
	Table = tally.Table
	// Tally is the size of some rows. Bytes and tokens are zero where they are not measured.
	Tally = tally.Tally
	// Sample is a dropped row.
	Sample = tally.Sample
	// Rows is where the rows went: Read is Kept, Dropped and Rejected together.
	Rows = tally.Rows

	// Input is a file of the corpus.
	Input = tally.Input
	// Columns are those of an input that were read.
	Columns = tally.Columns
	// Output is a file that a run wrote.
	Output = tally.Output
)

// Count takes a batch whose rows are decided.
func Count(b *batch.Rows) *Counts { return tally.CountAll(b) }
