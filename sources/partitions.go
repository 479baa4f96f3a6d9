package sources

// This file gives a file the columns that it does not store: the partition keys of its path, or of a table's log.

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/storage"
)

// constants are columns that have one value in all the rows of a file, by name. An empty value is a null.
type constants map[string]string

// constants returns all of the file's partition keys. A column that the file stores wins over them.
func (f *File) constants() constants {
	all := keysOf(storage.Parts(f.Name))
	if f.Delta != nil {
		for _, column := range f.Delta.Columns {
			all[column] = "" // a column that the table gained later is null in the files that lack it
		}
	}
	maps.Copy(all, f.stated)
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

// find returns the first of the names that is a key, as the keys spell it, or "".
func (c constants) find(names ...string) string {
	return findColumn(slices.Sorted(maps.Keys(c)), names...)
}

// KeysMark parts a fingerprint of a file's bytes from the partition values that may follow it.
const KeysMark = " keys:"

// PartitionFingerprint is what a job with this layout adds to the file's Fingerprint: the partition values that
// it could use and that Rel does not show. It is empty if there are none.
func (f *File) PartitionFingerprint(layout *Layout) string {
	names := slices.Concat(
		layout.URLColumns(),
		[]string{layout.Measure},
		layout.GroupBy,
		layout.CarryColumns,
		givenOr(layout.TimeColumn, timeNames),
	)
	shown := keysOf(strings.Split(f.Rel, "/"))
	hidden := url.Values{}
	for key, value := range f.constants() {
		inRel, ok := shown[key]
		if findColumn(names, key) != "" && (!ok || inRel != value) {
			hidden.Set(key, value)
		}
	}
	if len(hidden) == 0 {
		return ""
	}
	return KeysMark + hidden.Encode()
}

// recordedIn returns the partition values that a fingerprint ends in.
func recordedIn(fingerprint string) constants {
	_, query, _ := strings.Cut(fingerprint, KeysMark)
	values, _ := url.ParseQuery(query) // whatever is unreadable names no column
	recorded := constants{}
	for key := range values {
		recorded[key] = values.Get(key)
	}
	return recorded
}

// RestorePartition gives the file the partition values in the fingerprint that a run recorded for it, which a
// copy's path may have lost. It reports false if the file has other values now.
func (f *File) RestorePartition(fingerprint string) bool {
	all := f.constants()
	for key, recorded := range recordedIn(fingerprint) {
		if now, ok := all[key]; ok && now != recorded {
			return false
		}
		all[key] = recorded
	}
	f.stated = all
	return true
}

// constantsOf returns the partition keys that an input had in its run.
func constantsOf(in *Input) constants {
	all := keysOf(storage.Parts(in.Source))
	maps.Copy(all, recordedIn(in.Fingerprint))
	return all
}
