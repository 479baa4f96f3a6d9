package policy

import "github.com/robotsieve/robotsieve/internal/rows"

// Rows is a batch of pages and their verdicts. Using one again saves its memory.
//
// The caller gives URLs, Times (in seconds since 1970) and Timings, one for each row. Without Timings
// every time is the row's own, and a policy that needs no times needs neither.
// Decider.DecideRows fills in the rest: row i has the ruling Rulings[Index[i]].
type Rows = rows.Rows

// Ruling is the part of a verdict that many rows share. Its fields are the
// output columns of the same names, with a zero value for a null.
type Ruling = rows.Ruling

// Signals is a set of the ways in which a site can refuse a page.
type Signals = rows.Signals

// Timing says where a row's time comes from.
type Timing = rows.Timing

// The timings.
const (
	OwnTime     = rows.OwnTime
	AssumedTime = rows.AssumedTime
	NoTime      = rows.NoTime // the row has none, or one that cannot be read
)
