package storage

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

const hubPrefix = "hf://"

var (
	// The two kinds of revision that hold slashes come first.
	hubNamePattern = regexp.MustCompile(`(?s)^hf://datasets/(\w[\w.-]*/\w[\w.-]*)` +
		`(?:@(refs/pr/\d+|refs/convert/[\w.-]+|[^/]+))?(?:/(.*))?$`)
	commitPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)

	errHubName = errors.New("a name on the Hugging Face Hub is hf://datasets/NAMESPACE/NAME[@REVISION][/PATH], " +
		"with globs only in PATH")
)

// A hubName is a file or a folder of a dataset on the Hugging Face Hub.
type hubName struct {
	dataset  string // NAMESPACE/NAME
	revision string
	path     string // "" for the whole dataset
}

func parseHubName(name string) (hubName, error) {
	match := hubNamePattern.FindStringSubmatch(name)
	if match == nil {
		return hubName{}, errHubName
	}
	revision, err := url.PathUnescape(cmp.Or(match[2], "main"))
	if err != nil || slices.Contains(strings.Split(revision+"/"+match[3], "/"), "..") {
		return hubName{}, errHubName
	}
	return hubName{dataset: match[1], revision: revision, path: strings.Trim(path.Clean("/"+match[3]), "/")}, nil
}

// hubRoot is the scheme's root function. A dataset's folders are the same at every revision.
func hubRoot(name string) (root string, folders []string) {
	match := hubNamePattern.FindStringSubmatch(name)
	if match == nil {
		return name, nil
	}
	root = strings.TrimSuffix(strings.TrimSuffix(name, match[3]), "/")
	return root, strings.Split("datasets/"+match[1], "/")
}

// plainHubText needs no quotes in a shell.
var plainHubText = regexp.MustCompile(`^\w[\w./=-]*$`)

// hubUpload is the scheme's upload function. It leaves out .work, which holds local paths and is no part of a run.
func hubUpload(name string) string {
	to, err := parseHubName(name)
	if err != nil {
		to = hubName{dataset: "NAMESPACE/NAME", revision: "main"}
	}
	place := cmp.Or(to.path, ".")
	if to.path != "" && !plainHubText.MatchString(to.path) {
		place = "PATH"
	}

	command := "hf upload " + to.dataset + " FOLDER " + place + " --repo-type dataset"
	if to.revision != "main" && plainHubText.MatchString(to.revision) {
		command += " --revision " + to.revision
	}
	return "To publish the folder on the Hub, run: " + command + " --exclude '.work/*'"
}

func (n hubName) String() string {
	return hubPrefix + "datasets/" + n.dataset + "@" + url.PathEscape(n.revision) + "/" + n.path
}

func (n hubName) at(path string) hubName {
	n.path = path
	return n
}

// parent is the folder that holds n.
func (n hubName) parent() hubName {
	folder, _ := path.Split(n.path)
	return n.at(strings.TrimSuffix(folder, "/"))
}

// treePath and resolvePath are the addresses, below the Hub's own, that list a folder and that lead to a file.
func (n hubName) treePath() string    { return "/api/datasets/" + n.dataset + "/tree/" + n.escaped() }
func (n hubName) resolvePath() string { return "/datasets/" + n.dataset + "/resolve/" + n.escaped() }

func (n hubName) escaped() string {
	parts := []string{url.PathEscape(n.revision)}
	for part := range strings.SplitSeq(n.path, "/") {
		parts = append(parts, url.PathEscape(part))
	}
	return strings.TrimSuffix(strings.Join(parts, "/"), "/")
}
