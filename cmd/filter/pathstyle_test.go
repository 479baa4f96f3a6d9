package main

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// A config file sets a flag's value without marking the flag as changed.
func TestAFalseFromAConfigFileCountsAsSet(t *testing.T) {
	flag := (&app{}).rootCommand().Flag("path-style")
	Equal(t, "before", wasSet(flag), false)
	Need(t, flag.Value.Set("false"))
	Equal(t, "after", wasSet(flag), true)
}
