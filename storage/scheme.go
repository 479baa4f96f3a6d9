package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// schemes is every kind of name that a Store serves.
var schemes = []*scheme{
	localScheme,
	s3Scheme,
	webScheme,
	hubScheme,
}

// A scheme is one kind of storage: how its names are spelled, what it is like, and the back end that reaches it.
type scheme struct {
	// prefixes are what comes before "://", in lower case. Messages suggest the first. A plain path has "".
	prefixes []string
	// aliases are other spellings of the first prefix.
	aliases []string
	syntax  syntax
	traits  Traits
	// emptyMayBeFolder is set if stat may answer for a folder as if it were an empty file.
	emptyMayBeFolder bool
	// root, if set, returns the start of a name that has no folder above it, and the folders that it stands for.
	root func(name string) (root string, folders []string)
	// upload, if set, says how to send a local folder to a name that cannot be written.
	upload func(name string) string
	// connect is called once for each Store. It must make no request.
	connect func(*Store) backend
}

// A syntax says how the rest of a name is read.
type syntax int

const (
	unknownSyntax syntax = iota // of a scheme that is refused; it may hold a password
	pathSyntax                  // a path on this machine
	keySyntax                   // parts between slashes, in which every character stands for itself
	urlSyntax                   // with escapes, and perhaps a password or a query
)

// A backend makes one attempt at each call, on a canonical name. The Store names
// the file in errors, and tries again after one that is marked as transient.
// Its methods are called from many goroutines at once.
type backend interface {
	// stat gives fs.ErrNotExist for a folder too.
	stat(ctx context.Context, name string) (Info, error)
	// list returns the files at any depth, in any order, and none for a missing folder.
	// It leaves out the folders that enter refuses, if that saves work.
	list(ctx context.Context, dir string, enter func(rel string) bool) ([]Entry, error)
	// open reads to the end if length is -1. It returns the version being read.
	open(ctx context.Context, file Info, offset, length int64) (io.ReadCloser, Info, error)
	writeBackend
}

// A writeBackend is the part of a back end that writes.
type writeBackend interface {
	create(ctx context.Context, name, tempDir string) (Writer, error)
	replace(ctx context.Context, name string, old, data []byte) error
	remove(ctx context.Context, name string) error
}

// readOnly is the writeBackend to embed in a back end that cannot write. Each call fails with the refusal.
type readOnly struct{ refusal error }

func (r readOnly) create(context.Context, string, string) (Writer, error) { return nil, r.refusal }
func (r readOnly) replace(context.Context, string, []byte, []byte) error  { return r.refusal }
func (r readOnly) remove(context.Context, string) error                   { return r.refusal }

// Traits are what a caller may need to know of the storage behind a name.
type Traits struct {
	Listable bool
	Writable bool
	// Remote means that each request waits for a server. It pays to have many
	// under way, to fetch only what is needed, and to keep what was fetched.
	Remote bool
	// Streams is how many whole files to read at once, or 0 if only the cores limit that.
	Streams int
	// MinRead is the fewest bytes that are worth a ReadAt of their own.
	MinRead int
	// HasETag means that Info.Version is a server's tag for the content, which every answer is checked against.
	// Otherwise it is a time of change, which a copy of the file does not keep.
	HasETag bool
	// Repository means that data is usually published together with code, pictures and notes.
	Repository bool
}

// overNetwork completes the traits of a scheme whose files are on servers.
func overNetwork(t Traits) Traits {
	t.Remote = true
	t.Streams = 4 // public servers ask for few connections
	t.MinRead = 1 << 20
	t.HasETag = true
	return t
}

// TraitsOf returns the traits of the scheme of a name.
func TraitsOf(name string) Traits { return schemeOf(name).traits }

// refusedScheme stands for every scheme that is not in the table. It has no back end.
var refusedScheme = &scheme{traits: overNetwork(Traits{})}

func schemeOf(name string) *scheme {
	prefix, _ := splitScheme(canonical(name))
	for _, s := range schemes {
		if slices.Contains(s.prefixes, prefix) {
			return s
		}
	}
	return refusedScheme
}

// withoutAlias returns the usual spelling of a prefix.
func withoutAlias(prefix string) string {
	for _, s := range schemes {
		if slices.Contains(s.aliases, prefix) {
			return s.prefixes[0]
		}
	}
	return prefix
}

// CheckName refuses a name whose scheme no back end serves.
func CheckName(name string) error {
	if schemeOf(name) != refusedScheme {
		return nil
	}
	prefix, _ := splitScheme(name)
	return &Error{"use", name, unknownScheme(prefix)}
}

// CheckWritable refuses a name that can only be read, and says how to get files there.
func CheckWritable(name string) error {
	s := schemeOf(name)
	if s.traits.Writable || s == refusedScheme {
		return CheckName(name)
	}
	const message = "%s cannot be written, since %s:// can only be read: write to a folder or to s3://"
	err := fmt.Errorf(message, Public(name), s.prefixes[0])
	if s.upload == nil {
		return err
	}
	return fmt.Errorf("%w. %s", err, s.upload(canonical(name)))
}

func unknownScheme(prefix string) error {
	if prefix == "file" {
		return errors.New("a file:// address needs a whole path on this machine, such as file:///data/corpus")
	}

	var writable, readable []string
	for _, s := range schemes {
		switch {
		case s.syntax == pathSyntax:
			writable = append(writable, "a local path")
		case s.traits.Writable:
			writable = append(writable, s.prefixes[0]+"://")
		default:
			readable = append(readable, s.prefixes[0]+"://")
		}
	}
	return fmt.Errorf("%s:// is not supported: give %s or, for reading, %s",
		prefix, strings.Join(writable, ", "), strings.Join(readable, " or "))
}
