package rundir

import (
	"slices"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/sinks"
)

const (
	// Format changes when the layout of a run's folder does.
	// No manifest gives 2, which changed only the checkpoints.
	Format = 3
	// CheckpointFormat changes when that of an input's stored counts does. Under format 1 its origins were sorted.
	CheckpointFormat = 3
	// RulesVersion changes when the same job would give other verdicts or other bytes.
	RulesVersion = 4
	// groupLimitRules is the first version that limits the groups of the whole run.
	groupLimitRules = 2
	// outsideRules is the first version whose verdicts have the column other_signals.
	outsideRules = 3
	// evidenceRules is the first version whose verdicts have the column evidence.
	evidenceRules = 4
)

// isOld reports whether the time of change is all that there is to go by.
func (i Identity) isOld() bool { return i.Stamp == "" && i.Contents == "" }

// HasColumn reports whether the job's verdicts have one of today's columns, which is named with its prefix.
func (s *Settings) HasColumn(name string) bool {
	switch name {
	case s.ColumnPrefix + "other_signals":
		return s.ChecksOutside()
	case s.ColumnPrefix + "evidence":
		return s.Rules >= evidenceRules
	}
	return true
}

// VerdictFields are those of today's verdict columns that the job's verdicts have.
func (s *Settings) VerdictFields() []table.Field {
	target := sinks.Target{Prefix: s.ColumnPrefix}
	return slices.DeleteFunc(target.Fields(), func(field table.Field) bool { return !s.HasColumn(field.Name) })
}

// VerdictColumns names the VerdictFields.
func (s *Settings) VerdictColumns() (names []string) {
	for _, field := range s.VerdictFields() {
		names = append(names, field.Name)
	}
	return names
}

// LimitsGroups is false for a run of an early release, which limited the groups of each file alone.
func (s *Settings) LimitsGroups() bool { return s.Rules >= groupLimitRules }

// ChecksOutside is false for a run of a release that checked no signal outside robots.txt.
func (s *Settings) ChecksOutside() bool { return s.Rules >= outsideRules }

// SameRelease reports whether doing the job again must give the same bytes.
func (m *Manifest) SameRelease() bool {
	return m.Settings.Rules == RulesVersion && m.Tool == version.Tool()
}

// formatOf returns the format that a document states, the newest of its kind,
// and whether it must have a checksum from checksumFormat on.
func formatOf[T document](value *T) (format, newest int, hasChecksum bool) {
	switch d := any(value).(type) {
	case *Checkpoint:
		return d.Format, CheckpointFormat, true
	case *JobRecord:
		return d.Format, Format, true
	case *Manifest:
		return d.Format, Format, false
	case *ApplyRecord:
		return d.Format, ApplyFormat, false
	}
	return 0, 0, false
}
