package pipeline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/fetch"
	"github.com/robotsieve/robotsieve/storage"
)

// maxSpelledInputs keeps a shell's expansion of a glob out of a warning.
const maxSpelledInputs = 8

// fetchCommand spells the command that gets the evidence for this job's corpus.
func (j *Job) fetchCommand() string {
	words := []string{"filter fetch"}
	give := func(option string, value string) {
		if value != "" {
			words = append(words, option, shellWord(value))
		}
	}

	give("--from", j.FetchFrom)
	give("--index", cmp.Or(storage.Public(j.Index), "idx"))
	give("--policy", storage.Public(j.Policy))
	words = append(words, j.Args(shellWord)...)
	if j.SkipBad {
		words = append(words, "--skip-bad")
	}
	give("--files-from", storage.Public(j.FilesFrom))
	return strings.Join(append(words, inputWords(j.Inputs)...), " ")
}

// unaskedServices lists those that may have more evidence after a fetch. A fetch for only some origins or crawls gets
// no list, since the default service may have more too.
func unaskedServices(fetched fetch.Options) string {
	if fetched.Top > 0 || len(fetched.Crawls) > 0 {
		return ""
	}

	asked := strings.ToLower(cmp.Or(strings.Join(fetched.From, ","), "cc"))
	wasAsked := func(service string) bool { return strings.Contains(asked, service) }
	return strings.Join(slices.DeleteFunc([]string{"cc", "wayback", "live"}, wasAsked), ",")
}

func inputWords(inputs []string) (words []string) {
	if len(inputs) > maxSpelledInputs {
		return []string{"INPUT..."}
	}

	if slices.ContainsFunc(inputs, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		words = append(words, "--")
	}
	for _, name := range inputs {
		words = append(words, shellWord(storage.Public(name)))
	}
	return words
}

var plainWord = regexp.MustCompile(`^[\w./:@+,-]+$`)

// shellWord quotes text so that a POSIX shell takes it as one word, and expands nothing in it.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
