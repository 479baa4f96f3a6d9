// Package hint makes errors that say which option or operation would help,
// without saying how any one program spells it.
package hint

import (
	"fmt"
	"strings"
)

// Option is a setting or an operation of this module, by the name that it has in Go.
type Option string

// Error is a failure together with the options that bear on it.
type Error struct {
	// Options are those that the message names, in its order.
	Options []Option

	message error // wraps the causes
	format  string
	args    []any
}

// Errorf is fmt.Errorf for a message that names options, each as an argument for a %s.
func Errorf(format string, args ...any) error {
	e := &Error{message: fmt.Errorf(format, args...), format: format, args: args}
	for _, arg := range args {
		if option, ok := arg.(Option); ok {
			e.Options = append(e.Options, option)
		}
	}
	return e
}

func (e *Error) Error() string { return e.message.Error() }

// Unwrap leads to the causes.
func (e *Error) Unwrap() error { return e.message }

// Spell returns the message of any error, with each option that it names as spell gives it.
func Spell(err error, spell func(Option) string) string {
	if e, ok := err.(*Error); ok { //nolint:errorlint // each level of wrapping is spelled on its own
		return e.spell(spell)
	}
	var spelled strings.Builder
	rest := err.Error()
	for _, cause := range causes(err) {
		before, after, found := strings.Cut(rest, cause.Error())
		if found {
			spelled.WriteString(before + Spell(cause, spell))
			rest = after
		}
	}
	return spelled.String() + rest
}

func (e *Error) spell(spell func(Option) string) string {
	args := make([]any, len(e.args))
	for i, arg := range e.args {
		switch arg := arg.(type) {
		case Option:
			args[i] = spell(arg)
		case error:
			args[i] = text(Spell(arg, spell))
		default:
			args[i] = arg
		}
	}
	return fmt.Errorf(e.format, args...).Error()
}

// text stands for an error that is spelled already.
type text string

func (t text) Error() string { return string(t) }

func causes(err error) []error {
	switch err := err.(type) { //nolint:errorlint // one level at a time
	case interface{ Unwrap() []error }:
		return err.Unwrap()
	case interface{ Unwrap() error }:
		if cause := err.Unwrap(); cause != nil {
			return []error{cause}
		}
	}
	return nil
}
