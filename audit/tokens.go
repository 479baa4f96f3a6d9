package audit

import "github.com/robotsieve/robotsieve/internal/humanize"

// TokensNote goes with every figure in tokens. It is empty if every row has a count of them.
func (s *Summary) TokensNote() string {
	switch {
	case s.allHaveTokens():
		return ""
	case s.RowsWithTokens == nil:
		return "counted for only some rows"
	}
	return "counted for only " + humanize.Number(*s.RowsWithTokens) + " of " + humanize.Count(s.Total.Rows, "row")
}

// TokensOfText spells a figure in tokens, with its note.
func (s *Summary) TokensOfText(n int64) string {
	said := humanize.Count(n, "token") + " of text"
	if note := s.TokensNote(); note != "" {
		return said + ", " + note
	}
	return said
}
