package main

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// The last value used to win, so a flag at the end of a script's line silently replaced the one before it.
func TestAFlagOfOneValueIsRefusedTheSecondTime(t *testing.T) {
	inExample(t)
	for line, flag := range map[string]string{
		"run --index idx --out out --policy strict --policy=draft corpus":      "--policy",
		"run --index idx --out out --out other corpus":                         "--out",
		"run --index idx --out out --max-unknown 1% --max-unknown 100% corpus": "--max-unknown",
		"run --index idx --out out --dry-run --dry-run=false corpus":           "--dry-run",
		"run --config a.yaml --config b.yaml":                                  "--config",
		"explain --index idx --at 2026-11-20 --at 2020-01-01 " + ferryPage:     "--at",
		"index add --index idx --index other snapshots.jsonl":                  "--index",
		"--profile a verify --profile b out":                                   "--profile",
	} {
		_, said := filter(t, exitUsage, line)
		Says(t, said, flag, "given twice")
	}
}

func TestListsSwitchesAndFlagsWithoutEffectMayBeRepeated(t *testing.T) {
	inExample(t)
	said, _ := filter(t, exitDone, "run --index idx --out out --write kept --write dropped --overwrite --overwrite "+
		"--workers 64 --workers 128 -q -q corpus")
	Says(t, said, "14 rows")
}

func TestAKeyOfAConfigFileIsRefusedTheSecondTime(t *testing.T) {
	inExample(t)
	Write(t, "", "job.yaml", "index: idx\nout: out\nmax_unknown: 1%\nMax-Unknown: 100%\n")
	_, said := filter(t, exitUsage, "run --config job.yaml corpus")
	Says(t, said, "line 4", "set on line 3 already")
}
