package sources

// This file gives a file the columns that it does not store: the partition keys of its path, or of a table's log.

import (
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/storage"
)

// constants are columns that have one value in all the rows of a file, by name. An empty value is a null.
type constants map[string]string

// setConstants gives the file the partition values that a table's log states. They win over those of its path.
func (f *File) setConstants(values constants) { f.stated = &values }

// constants returns all of the file's partition keys.
func (f *File) constants() constants {
	all := keysOf(storage.Parts(f.Name))
	if f.stated != nil {
		maps.Copy(all, *f.stated)
	}
	return all
}

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// keysOf reads the key=value folders among the parts of a file's path. Of two equal keys the deeper wins.
func keysOf(parts []string) constants {
	keys := constants{}
	for _, folder := range parts[:len(parts)-1] {
		key, value, found := strings.Cut(folder, "=")
		if !found || key == "" {
			continue
		}
		if value == hiveNull {
			value = ""
		}
		keys[unescapeHive(key)] = unescapeHive(value)
	}
	return keys
}

var hiveEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescapeHive leaves a percent sign alone unless two hexadecimal digits follow it, as Hive does.
func unescapeHive(text string) string {
	return hiveEscape.ReplaceAllStringFunc(text, func(escape string) string {
		char, _ := url.PathUnescape(escape) // the pattern has checked it
		return char
	})
}
