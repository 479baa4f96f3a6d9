package audit

import (
	"io"
	"strings"
)

// WriteDisclosure writes disclosure.md, which follows from the summary alone.
func (s *Summary) WriteDisclosure(w io.Writer) error {
	_, err := io.WriteString(w, s.Disclosure())
	return err
}

// Disclosure is the paragraph to publish, in Markdown.
func (s *Summary) Disclosure() string {
	return markdownText(strings.Join(s.Headline(), " ")) + "\n"
}

// markdownText escapes what could start markup within a line.
var markdownText = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "&", `\&`, "~", `\~`, "$", `\$`,
).Replace
