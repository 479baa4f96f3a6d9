package storage

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+._-]*$`)

// splitScheme returns the scheme in lower case, or "" and the whole of a plain path.
func splitScheme(name string) (scheme, rest string) {
	scheme, rest, found := strings.Cut(name, "://")
	if !found || !schemePattern.MatchString(scheme) || filepath.VolumeName(name) != "" {
		return "", name
	}
	return strings.ToLower(scheme), rest
}

// canonical returns the one spelling that back ends see: s3a:// and s3n:// become s3://, and file:// a path.
func canonical(name string) string {
	scheme, rest := splitScheme(name)
	switch scheme {
	case "":
		return name
	case "s3a", "s3n":
		return s3Scheme + rest
	case "file":
		host, path, _ := strings.Cut(rest, "/")
		if rest != "" && (host == "" || strings.EqualFold(host, "localhost")) {
			return filePath(path)
		}
	}
	return scheme + "://" + rest
}

// filePath takes what follows the host and its slash in a file:// address.
func filePath(path string) string {
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	if filepath.IsAbs(path) { // such as C:/data
		return path
	}
	return "/" + path
}

// CheckName refuses a name whose scheme no back end serves.
func CheckName(name string) error {
	_, err := defaultStore.backend(name)
	return wrap("use", name, err)
}

func unknownScheme(scheme string) error {
	if scheme == "file" {
		return errors.New("a file:// address needs a whole path on this machine, such as file:///data/corpus")
	}
	return fmt.Errorf("%s:// is not supported: give a local path, s3:// or, for reading, https://", scheme)
}

// localPath is for the calls that work only on a local disk.
func localPath(name string) (string, error) {
	if IsRemote(name) {
		return "", &Error{"use", name, errors.New("it must be on a local disk: give a local path")}
	}
	return canonical(name), nil
}

func isWeb(name string) bool {
	scheme, _ := splitScheme(name)
	return scheme == "https" || scheme == "http"
}

// HasScheme reports whether name starts with scheme://, and so is not relative to any folder.
func HasScheme(name string) bool {
	scheme, _ := splitScheme(name)
	return scheme != ""
}

// IsRemote reports whether name is not on a local disk. That is so for a scheme that we refuse, too.
func IsRemote(name string) bool { return HasScheme(canonical(name)) }

// Join appends slash-separated parts to a folder's name.
func Join(dir string, parts ...string) string {
	dir = canonical(dir)
	scheme, rest := splitScheme(dir)
	if scheme == "" {
		return filepath.Join(append([]string{dir}, parts...)...)
	}
	return scheme + "://" + strings.TrimRight(rest, "/") + "/" + strings.Join(parts, "/")
}

// Public returns name without the password or signature that a URL may carry.
func Public(name string) string {
	name = canonical(name)
	scheme, rest := splitScheme(name)
	if scheme == "" || scheme == "s3" {
		return name
	}

	rest, _, _ = strings.Cut(rest, "?")
	authority, _, _ := strings.Cut(rest, "/")
	name = scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
	if u, err := url.Parse(name); err == nil {
		return u.String()
	}
	return name
}

// queryMark starts the query that stands in for the real one in a name that Absolute gave.
const queryMark = "query-sha256="

// Absolute returns the public name of a file, as seen from any working folder.
// Web addresses that differ in their query, signatures aside, get different
// names, which end in a hash of it and cannot be opened. Public takes that off.
func Absolute(name string) string {
	name = canonical(name)
	if !HasScheme(name) {
		if abs, err := filepath.Abs(name); err == nil {
			return abs
		}
	}
	if !isWeb(name) {
		return Public(name)
	}

	address, _, _ := strings.Cut(name, "#")
	_, query, _ := strings.Cut(address, "?")
	query = withoutSignature(query)
	switch {
	case query == "":
		return Public(name)
	case strings.HasPrefix(query, queryMark):
		return Public(name) + "?" + query
	}
	return Public(name) + "?" + queryMark + SumOf([]byte(query)).SHA256[:16]
}

// signingParameters maps the parameter that holds a signature to all that change with it, in lower case.
var signingParameters = map[string]*regexp.Regexp{
	"x-amz-signature":  regexp.MustCompile(`^x-amz-`),
	"x-goog-signature": regexp.MustCompile(`^x-goog-`),
	// CloudFront, and the older forms of S3 and Google Cloud Storage.
	"signature": regexp.MustCompile(
		`^(signature|expires|policy|key-pair-id|awsaccesskeyid|googleaccessid|x-amz-security-token)$`),
	// Azure.
	"sig": regexp.MustCompile(`^s(ig|v|s|rt|r|p|t|e|ip|pr|i|dd|koid|ktid|kt|ke|ks|kv)$`),
}

// withoutSignature keeps every parameter that may choose the file: two files taken for one would lose data.
func withoutSignature(query string) string {
	keyOf := func(pair string) string {
		key, _, _ := strings.Cut(pair, "=")
		return strings.ToLower(key)
	}
	pairs := strings.Split(query, "&")
	for _, signature := range slices.Sorted(maps.Keys(signingParameters)) {
		if slices.ContainsFunc(pairs, func(pair string) bool { return keyOf(pair) == signature }) {
			signing := signingParameters[signature]
			pairs = slices.DeleteFunc(pairs, func(pair string) bool { return signing.MatchString(keyOf(pair)) })
		}
	}
	return strings.Join(pairs, "&")
}
