package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/hint"
	"github.com/robotsieve/robotsieve/internal/plain"
	"github.com/robotsieve/robotsieve/internal/storage"
)

var (
	// ErrUsage marks a job that is wrong as it is given.
	ErrUsage = errors.New("wrong usage")
	// ErrCheck marks a check or a threshold that failed.
	ErrCheck = errors.New("a check failed")
)

// OptionError is a failure that another setting or operation would mend. Find it with errors.As:
// its Options name them as Go spells them, such as "URLColumn".
type OptionError = hint.Error

// Option is a setting or an operation that an OptionError names.
type Option = hint.Option

// marked is an error that also matches a mark, without its words.
type marked struct {
	error
	mark error
}

func (m marked) Unwrap() []error { return []error{m.error, m.mark} }

func usagef(format string, args ...any) error { return marked{hint.Errorf(format, args...), ErrUsage} }
func checkf(format string, args ...any) error { return marked{hint.Errorf(format, args...), ErrCheck} }

// inFile says which input an error is about.
func inFile(name string, err error) error {
	return fmt.Errorf("%s: %w", storage.Public(name), err)
}

// ofStorage reports whether an error is a failure of the storage, and not of a file's content.
func ofStorage(err error) bool {
	_, ok := errors.AsType[*storage.Error](err)
	return ok
}

// A Speller words an option for the people who use a program, such as by its flag.
type Speller interface{ Spell(Option) string }

// spell words an error that goes into a result as text. A nil Speller leaves the options as Go has them.
func spell(speller Speller, err error) string {
	if speller == nil {
		return err.Error()
	}
	return hint.Spell(err, speller.Spell)
}

// listErrors words several errors as plain.List does, and keeps the options that they name.
func listErrors(errs []error, most int) error {
	format := plain.List(slices.Repeat([]string{"%w"}, len(errs)), most)
	args := make([]any, strings.Count(format, "%w"))
	for i := range args {
		args[i] = errs[i]
	}
	return hint.Errorf(format, args...)
}

// unmarked returns an error without the mark that usagef or checkf gave it.
func unmarked(err error) error {
	if m, ok := errors.AsType[marked](err); ok {
		return m.error
	}
	return err
}
