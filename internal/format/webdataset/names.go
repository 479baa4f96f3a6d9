package webdataset

import (
	"path"
	"strings"
)

// splitName gives a file's key and suffix as the webdataset library does, and no key for a file that it passes over.
//
// The suffix follows the first dot of the last part of the name. If that part starts with its dot, the key is the
// folder, as long as the folder's own name has no dot.
func splitName(name string) (key, suffix string) {
	if isMetadata(name) {
		return "", ""
	}
	folder, base := path.Split(name)
	stem, suffix, dotted := strings.Cut(base, ".")
	if !dotted {
		return "", ""
	}

	_, parent := path.Split(strings.TrimSuffix(folder, "/"))
	if stem == "" && (folder == "" || strings.Contains(parent, ".")) {
		return "", ""
	}
	return folder + stem, strings.ToLower(suffix)
}

// isMetadata reports whether a name is like __index__, or lies in such a folder.
func isMetadata(name string) bool {
	top, _, inFolder := strings.Cut(name, "/")
	marked := strings.HasPrefix(top, "__") && strings.HasSuffix(top, "__")
	return marked && (!inFolder || len(top) >= len("____"))
}

// ownerOf gives the key that a member without one is named after. So the sample 7 owns the file 7,
// and the file ._7.jpg in which macOS stores attributes. The sample 7/ owns its folder.
func ownerOf(name string) string {
	folder, base := path.Split(name)
	stem, _, _ := strings.Cut(strings.TrimPrefix(base, "._"), ".")
	return folder + stem
}
