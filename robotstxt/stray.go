package robotstxt

import "strings"

// A strayFinder looks for a refusal that stands apart at the end of a file. Its author meant it for everyone, but a
// content line belongs to the User-agent lines above it, which may name one crawler only.
type strayFinder struct {
	sawAgent  bool
	forOthers bool // the latest User-agent lines do not include the wildcard
	runEnded  bool // a rule or a content line has followed them
	hasBody   bool // a line that is neither blank nor a comment has followed them
	apart     bool // a blank line or a Sitemap line has followed the group's last rule

	stray      bool // a refusal that is apart has fallen to other agents, and no group or rule has followed
	allRefused bool // a line refuses the whole site to everyone
}

func (s *strayFinder) see(l *line) {
	switch {
	case l.kind == agentLine:
		s.seeAgent(l.value)
	case l.kind.isRule():
		s.runEnded = true
		s.hasBody = true
		s.apart = false
		s.stray = false
	case l.kind.isContent():
		s.seeContent(l)
	case l.kind == blankLine:
		s.apart = s.apart || s.hasBody
	case l.kind == otherLine:
		s.hasBody = true
		s.apart = s.apart || strings.EqualFold(l.key, "sitemap")
	}
}

func (s *strayFinder) seeAgent(value string) {
	wildcardInRun := s.sawAgent && !s.runEnded && !s.forOthers
	*s = strayFinder{
		sawAgent:   true,
		forOthers:  !wildcardInRun && !names(value, Wildcard),
		allRefused: s.allRefused,
	}
}

func (s *strayFinder) seeContent(l *line) {
	s.runEnded = true
	s.hasBody = true

	pattern, stance := readContent(*l)
	if stance != Disallow {
		return
	}
	if s.forOthers {
		s.stray = s.stray || s.apart
	} else if pattern == "" || pattern == "/" {
		s.allRefused = true
	}
}

func (s *strayFinder) found() bool { return s.stray && !s.allRefused }
