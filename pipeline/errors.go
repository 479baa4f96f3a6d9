package pipeline

import "github.com/robotsieve/robotsieve/internal/errs"

var (
	// ErrUsage marks a job that is wrong as it is given.
	ErrUsage = errs.ErrUsage
	// ErrCheck marks a check or a threshold that failed.
	ErrCheck = errs.ErrCheck
)
