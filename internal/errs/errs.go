// Package errs marks the errors that decide an exit code, and words those that several commands give.
package errs

import (
	"errors"
	"fmt"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/storage"
)

var (
	// ErrUsage marks a job that is wrong as it is given.
	ErrUsage = errors.New("wrong usage")
	// ErrCheck marks a check or a threshold that failed.
	ErrCheck = errors.New("a check failed")
)

// marked is an error that also matches a mark, without its words.
type marked struct {
	error
	mark error
}

func (m marked) Unwrap() []error { return []error{m.error, m.mark} }

// Mark returns an error that reads as err, and that errors.Is also takes for mark.
func Mark(err, mark error) error { return marked{err, mark} }

// Usagef is fmt.Errorf marked as ErrUsage.
func Usagef(format string, args ...any) error { return Mark(fmt.Errorf(format, args...), ErrUsage) }

// Checkf is fmt.Errorf marked as ErrCheck.
func Checkf(format string, args ...any) error { return Mark(fmt.Errorf(format, args...), ErrCheck) }

// InFile says which input an error is about.
func InFile(name string, err error) error {
	return fmt.Errorf("%s: %w", storage.Public(name), err)
}

// OfStorage reports whether an error is a failure of the storage, and not of a file's content.
func OfStorage(err error) bool {
	_, ok := errors.AsType[*storage.Error](err)
	return ok
}

// List words several errors as humanize.List does.
func List(errs []error, most int) error {
	texts := make([]string, len(errs))
	for i, err := range errs {
		texts[i] = err.Error()
	}
	return errors.New(humanize.List(texts, most))
}

// Unmarked returns an error without the mark that Usagef or Checkf gave it.
func Unmarked(err error) error {
	if m, ok := errors.AsType[marked](err); ok {
		return m.error
	}
	return err
}
