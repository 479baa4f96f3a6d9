package audit

import "github.com/robotsieve/robotsieve/internal/humanize"

// TokensNote goes with every figure in tokens. It is empty if every row has a count of them.
func (s *Summary) TokensNote() string {
	return ""
}

// TokensOfText spells a figure in tokens, with its note.
func (s *Summary) TokensOfText(n int64) string {
	said := humanize.Count(n, "token") + " of text"
	if note := s.TokensNote(); note != "" {
		return said + ", " + note
	}
	return said
}
