package sources

import (
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/humanize"
)

var wordMarks = strings.NewReplacer(" ", "_", "-", "_")

// findColumn returns the first of the names that is a column, as the columns spell it.
func findColumn(columns []string, names ...string) string {
	for _, name := range names {
		i := slices.Index(columns, name)
		if i < 0 {
			i = slices.IndexFunc(columns, func(column string) bool { return sameWords(column, name) })
		}
		if i >= 0 && name != "" {
			return columns[i]
		}
	}
	return ""
}

func sameWords(a, b string) bool {
	return strings.EqualFold(wordMarks.Replace(a), wordMarks.Replace(b))
}

// withColumns adds the columns that there are to the error for one that is missing.
func withColumns(missing error, columns []string) error {
	return fmt.Errorf("%w. The columns are: %s", missing, humanize.Cut(humanize.List(columns, 200), 4000))
}
