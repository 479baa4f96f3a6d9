package ordered

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

// A decoder that meets the end of its data too soon wraps io.EOF. Taking that for the end loses rows.
func TestOnlyABareEOFEndsTheStream(t *testing.T) {
	cut := fmt.Errorf("reading a header: %w", io.EOF)
	for end, want := range map[error]error{io.EOF: nil, cut: cut} {
		got := Run(t.Context(), NewBudget(1, 1), func() (Task, error) { return Task{}, end })
		if !errors.Is(got, want) {
			t.Errorf("after %q: got %v, want %v", end, got, want)
		}
	}
}
