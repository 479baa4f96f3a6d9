package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/storage"
)

// maxSpelledInputs keeps a shell's expansion of a glob out of a warning.
const maxSpelledInputs = 8

// fetchCommand spells the command that gets the evidence for this job's corpus,
// from the sources that the fetches so far have not asked.
func (j *Job) fetchCommand(last audit.Fetch) string {
	words := []string{"filter fetch"}
	give := func(option string, value string) {
		if value != "" {
			words = append(words, option, humanize.ShellWord(value))
		}
	}

	from := j.FetchFrom
	if from == "" && len(last.Asked) > 0 {
		from = strings.Join(last.Unasked(), ",")
	}
	if j.evidenceMode() == rundir.EvidenceIndex { // only a run may change its folder
		return "the same filter run command with --update --fetch=" + humanize.ShellWord(cmp.Or(from, "cc"))
	}
	give("--from", from)
	give("--index", cmp.Or(storage.Public(j.Index), "idx"))
	give("--policy", storage.Public(j.Policy))
	words = append(words, j.Args(humanize.ShellWord)...)
	if j.SkipBad {
		words = append(words, "--skip-bad")
	}
	give("--files-from", storage.Public(j.FilesFrom))
	return strings.Join(append(words, inputWords(j.Inputs)...), " ")
}

func inputWords(inputs []string) (words []string) {
	if len(inputs) > maxSpelledInputs {
		return []string{"INPUT..."}
	}

	if slices.ContainsFunc(inputs, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		words = append(words, "--")
	}
	for _, name := range inputs {
		words = append(words, humanize.ShellWord(storage.Public(name)))
	}
	return words
}
