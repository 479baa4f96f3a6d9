package hint

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

func TestOptionsAreSpelledThroughAnyWrapping(t *testing.T) {
	inner := Errorf("%w: column %q: check %s", fs.ErrNotExist, "URLColumn", URLColumn)
	outer := Errorf("%w, or give %s", fmt.Errorf("a.csv: %w", inner), SkipBad)
	err := errors.Join(outer, inner, errors.New("2 files failed"))

	got := Spell(err, func(o Option) string { return "--" + strings.ToLower(string(o)) })
	want := `a.csv: file does not exist: column "URLColumn": check --urlcolumn, or give --skipbad
file does not exist: column "URLColumn": check --urlcolumn
2 files failed`
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	found, _ := errors.AsType[*Error](err)
	if strings.Contains(err.Error(), "--") || !errors.Is(err, fs.ErrNotExist) || found.Options[0] != SkipBad {
		t.Errorf("a Go caller gets %q and %q", err, found.Options)
	}
}
