package robotsindex

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestAStoredLengthIsNotTrusted(t *testing.T) {
	whole := appendString(nil, string(make([]byte, 200)))
	for size := range len(whole) + 1 {
		_, _, ok := cutBytes(whole[:size])
		Equal(t, "it is whole", ok, size == len(whole))
	}
}
