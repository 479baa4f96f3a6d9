// Package version names this build.
package version

import (
	"cmp"
	"runtime/debug"
)

// version is set by the release build.
var version string

// String names this build.
func String() string {
	const module = "github.com/robotsieve/robotsieve"
	info, ok := debug.ReadBuildInfo()
	if !ok || version != "" {
		return cmp.Or(version, "devel")
	}
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module && m.Version != "(devel)" {
			return cmp.Or(m.Version, "devel")
		}
	}
	return "devel"
}

// Tool is how a run's records name this build.
func Tool() string { return "robotsieve " + String() }
