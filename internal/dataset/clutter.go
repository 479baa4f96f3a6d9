package dataset

import (
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/dataset/cards"
)

var (
	clutterFolders = []string{sparkLog, "__macosx"}
	clutterFiles   = []string{cards.InfoFile, cards.InfosFile, splitsFile, "thumbs.db", "desktop.ini"}
	clutterEndings = []string{"_$folder$", ".crc", ".lock"}
	clutterTexts   = []string{"readme", "license", "licence", "notice", "changelog", "_success"}
	// unfinishedFolder is where Hadoop, Spark, Hive and Impala write files before they commit them.
	unfinishedFolder = regexp.MustCompile(
		`(?i)(^|/)_+(temporary|te?mp|task_tmp|magic|staging|impala_insert_staging)([._-][^/=]*)?/`)
)

// isClutter reports whether a file in a folder is one that tools leave beside data.
func isClutter(f File) bool {
	parts := strings.Split(strings.ToLower(f.Rel), "/")
	name := parts[len(parts)-1]
	isMarker := name[0] == '_' && !strings.Contains(name, ".") // such as _SUCCESS and _common_metadata
	return isMarker ||
		unfinishedFolder.MatchString(f.Rel) ||
		slices.Contains(clutterFiles, name) ||
		slices.Contains(clutterTexts, strings.TrimSuffix(strings.TrimSuffix(name, ".md"), ".txt")) ||
		slices.ContainsFunc(clutterEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) ||
		slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(clutterFolders, part) })
}
