package storage

import (
	"errors"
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

// canonical returns the one spelling that back ends see: s3a:// becomes s3://, and file:// a path.
func canonical(name string) string {
	prefix, rest := splitScheme(name)
	if prefix == "" {
		return name
	}
	if prefix == "file" {
		host, path, _ := strings.Cut(rest, "/")
		if rest != "" && (host == "" || strings.EqualFold(host, "localhost")) {
			return filePath(path)
		}
	}
	return withoutAlias(prefix) + "://" + rest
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

// LocalPath returns the path by which the operating system opens a file, if it has one.
func LocalPath(name string) (path string, onDisk bool) {
	if schemeOf(name).syntax != pathSyntax {
		return "", false
	}
	return canonical(name), true
}

// needLocal is for the calls that work only on a local disk.
func needLocal(name string) (string, error) {
	path, onDisk := LocalPath(name)
	if !onDisk {
		return "", &Error{"use", name, errors.New("it must be on a local disk: give a local path")}
	}
	return path, nil
}

// hasScheme reports whether name starts with scheme://, and so is not relative to any folder.
func hasScheme(name string) bool {
	scheme, _ := splitScheme(name)
	return scheme != ""
}

// Join appends slash-separated parts to a folder's name.
func Join(dir string, parts ...string) string {
	dir = canonical(dir)
	scheme, rest := splitScheme(dir)
	if scheme == "" {
		return filepath.Join(append([]string{dir}, parts...)...)
	}
	return scheme + "://" + strings.TrimRight(rest, "/") + "/" + strings.Join(parts, "/")
}

// Split parts an absolute name. The folder is empty for the root of a disk, a bucket or a dataset.
func Split(name string) (folder, base string) {
	if schemeOf(name).syntax == pathSyntax {
		if filepath.Dir(name) == name {
			return "", name
		}
		return filepath.Dir(name), filepath.Base(name)
	}

	if rootOf := schemeOf(name).root; rootOf != nil {
		if root, _ := rootOf(name); root == name {
			return "", name
		}
	}

	slash := strings.LastIndex(name, "/")
	if slash < strings.Index(name, "://")+len("://") {
		return "", name
	}
	return name[:slash], name[slash+1:]
}

// Parts returns the folders that lead to a file, and then its own name. A bucket or a host is the first folder.
func Parts(name string) []string {
	whole := filepath.ToSlash(Absolute(name))
	if rootOf := schemeOf(name).root; rootOf != nil {
		root, folders := rootOf(whole)
		return append(folders, strings.Split(strings.TrimPrefix(whole, root+"/"), "/")...)
	}

	address, err := url.Parse(whole)
	if err == nil && schemeOf(name).syntax == urlSyntax {
		whole = address.Host + address.Path
	} else {
		_, whole = splitScheme(whole)
	}
	return strings.Split(strings.TrimPrefix(whole, "/"), "/")
}

// Beside returns the name that a file means when it mentions another.
func Beside(file, mentioned string) string {
	if hasScheme(mentioned) || filepath.IsAbs(mentioned) {
		return mentioned
	}
	if schemeOf(file).syntax == pathSyntax {
		return filepath.Join(filepath.Dir(file), mentioned)
	}
	return file[:strings.LastIndexByte(file, '/')+1] + mentioned
}

// FollowLinks returns what a name leads to. It fails for a missing file, and in a scheme that has no links.
func FollowLinks(name string) (target string, ok bool) {
	path, onDisk := LocalPath(name)
	if !onDisk {
		return "", false
	}
	target, err := filepath.EvalSymlinks(path)
	return target, err == nil
}

// Contains reports whether name is dir or lies below it.
func Contains(dir, name string) bool { return Resolve(dir).Contains(Resolve(name)) }

// A Resolved name is absolute, and has its links followed. Making one costs a system call for each of its parts.
type Resolved string

// Resolve need not be given a name that exists.
func Resolve(name string) Resolved { return Resolved(resolved(name)) }

// Contains reports whether name is dir or lies below it.
func (dir Resolved) Contains(name Resolved) bool {
	return name == dir || strings.HasPrefix(string(name), string(dir)+"/")
}

// resolved follows the links in as much of a name as exists.
func resolved(name string) string {
	name = Absolute(name)
	if target, ok := FollowLinks(name); ok {
		name = target
	} else if parent, base := Split(name); parent != "" && !hasScheme(name) {
		name = resolved(parent) + "/" + base
	}
	return strings.TrimRight(filepath.ToSlash(name), "/")
}

// Public returns name without the password or signature that a URL may carry.
func Public(name string) string {
	name = canonical(name)
	if syntax := schemeOf(name).syntax; syntax == pathSyntax || syntax == keySyntax {
		return name
	}

	scheme, rest := splitScheme(name)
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
	if !hasScheme(name) {
		if abs, err := filepath.Abs(name); err == nil {
			return abs
		}
	}
	if schemeOf(name).syntax != urlSyntax {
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

// QueryHash returns the hash that ends the Absolute name of a web address with a query, or else "".
func QueryHash(name string) string {
	if schemeOf(name).syntax != urlSyntax {
		return ""
	}
	_, hash, _ := strings.Cut(Absolute(name), "?"+queryMark)
	return hash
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
