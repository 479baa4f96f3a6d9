package robotstxt

import "github.com/robotsieve/robotsieve/internal/ruleset"

// Path is a URL's path and query in the form that rules are matched in.
type Path string

// NewPath normalizes a URL's path and query, given without the fragment.
// It returns raw itself when that is already normal.
func NewPath(raw string) Path { return Path(ruleset.NormalPath(raw)) }
