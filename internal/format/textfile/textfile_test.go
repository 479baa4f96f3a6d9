package textfile

import "testing"

func TestTheLimitLeavesOutTheLineEnding(t *testing.T) {
	line := make([]byte, MaxLine+2)
	if TooLong(line[:MaxLine]) || !TooLong(line[:MaxLine+1]) {
		t.Error("the limit is not exact")
	}
	copy(line[MaxLine:], "\r\n")
	if TooLong(line) {
		t.Error("the line ending was counted")
	}
}
