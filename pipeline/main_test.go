package pipeline_test

import (
	"os"
	"testing"
)

// The tests compare whole folders, whose reports say when the run was started.
func TestMain(m *testing.M) {
	if err := os.Setenv("SOURCE_DATE_EPOCH", "1800000000"); err != nil {
		panic(err)
	}
	m.Run()
}
