package humanize

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:@+,-]+$`)

// ShellWord quotes text so that a POSIX shell takes it as one word, and expands nothing in it.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
