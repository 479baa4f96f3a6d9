package diff

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestChangesInWords(t *testing.T) {
	Equal(t, "vendor", describeChange(false, "", "vendor:GPTBot"), "kept, now dropped by GPTBot")
	Equal(t, "licence", describeChange(true, "noai", "override"), "dropped by noai, now kept by an override")
	Equal(t, "evidence", describeChange(true, "unknown", ""), "dropped for lack of evidence, now kept")
}
