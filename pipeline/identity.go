package pipeline

// This file decides whether an input is the same as before, for every command.

import (
	"context"
	"errors"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// An identity is what is known of a file as it was at one time. Any text may be empty.
type identity struct {
	Source      string `json:"input_source,omitempty"`
	Size        int64  `json:"-"`
	Fingerprint string `json:"-"`
	// Version and Stamp are those of storage.Info. Folders before format 3 have neither Stamp nor Contents.
	Version string `json:"input_version,omitempty"`
	Stamp   string `json:"input_stamp,omitempty"`
	// Contents is a hash of the bytes or of the rows (contents.go).
	Contents string `json:"input_contents,omitempty"`
}

// identityOf returns what a manifest says of an input.
func identityOf(in *audit.Input) identity {
	return identity{Source: in.Source, Size: in.Size, Fingerprint: in.Fingerprint, Contents: in.Contents}
}

// A likeness is how far two identities are known to be of one file. A greater one says more.
type likeness uint8

const (
	different likeness = iota
	unproven
	// sameRows means that each row has the same URLs and time. Other columns were not compared.
	sameRows
	sameBytes
)

// compareInputs goes by the ETag, or by a local file's size, times and inode, and failing those by the contents.
func compareInputs(a, b identity) likeness {
	switch {
	case a.Size != b.Size, fingerprintsDiffer(a, b):
		return different
	case fingerprintsProveSame(a, b), untouched(a, b):
		return sameBytes
	case a.Contents == "" || hashKind(a.Contents) != hashKind(b.Contents):
		return unproven
	case a.Contents != b.Contents:
		return different
	case hashKind(a.Contents) == bytesHash:
		return sameBytes
	}
	return sameRows
}

const etagKind = "etag"

// hashKind is the part of a fingerprint or of a hash of contents that says how it was made.
func hashKind(hash string) string {
	kind, _, _ := strings.Cut(hash, ":")
	return kind
}

// fingerprintsDiffer leaves out partition values, which depend on the job. A copy may have another ETag.
func fingerprintsDiffer(a, b identity) bool {
	first, _, _ := strings.Cut(a.Fingerprint, sources.KeysMark)
	second, _, _ := strings.Cut(b.Fingerprint, sources.KeysMark)
	if hashKind(first) != hashKind(second) || first == second {
		return false
	}
	return hashKind(first) != etagKind || a.Source == b.Source
}

// fingerprintsProveSame trusts a web server's tag at one address only, since many are made of a date and a size.
func fingerprintsProveSame(a, b identity) bool {
	onTheWeb := !storage.TraitsOf(a.Source).Listable || !storage.TraitsOf(b.Source).Listable
	if hashKind(a.Fingerprint) == etagKind && onTheWeb && a.Source != b.Source {
		return false
	}
	return sources.ProvesSame(a.Fingerprint, b.Fingerprint, a.Size)
}

// untouched reports whether both are of one local file, which nothing wrote to in between.
func untouched(a, b identity) bool {
	if storage.TraitsOf(a.Source).Tagged || storage.TraitsOf(b.Source).Tagged {
		return false
	}
	if a.Stamp != "" && b.Stamp != "" {
		return a.Stamp == b.Stamp
	}
	return (a.isOld() || b.isOld()) && a.Source == b.Source && a.Version != "" && a.Version == b.Version
}

// isOld reports whether the time of change is all that there is to go by.
func (i identity) isOld() bool { return i.Stamp == "" && i.Contents == "" }

// A foundInput is an input as it is now. It is not safe for concurrent use.
type foundInput struct {
	store *storage.Store
	file  *sources.File
	// identity has the hash of the file's bytes as Contents, once that is known.
	identity identity
}

func newFoundInput(ctx context.Context, store *storage.Store, file *sources.File) (*foundInput, error) {
	fingerprint, err := file.Fingerprint(ctx)
	now := identity{
		Source:      storage.Absolute(file.Name),
		Size:        file.Size,
		Fingerprint: fingerprint,
		Version:     file.Version,
		Stamp:       file.Stamp(),
	}
	return &foundInput{store: store, file: file, identity: now}, err
}

// A pastInput is an input as a run read it.
type pastInput struct {
	identity identity
	// These say how its rows were read. Without them a hash of rows proves nothing.
	in     *audit.Input
	layout *sources.Layout
}

// compare reads the file only if nothing else can tell.
func (f *foundInput) compare(ctx context.Context, was pastInput) (likeness, error) {
	like := compareInputs(was.identity, f.identity)
	ofBytes := hashKind(was.identity.Contents) == bytesHash
	if like == sameBytes && ofBytes {
		f.identity.Contents = was.identity.Contents
	}
	if like != unproven || was.identity.Contents == "" {
		return like, nil
	}

	if ofBytes {
		err := f.hashBytes(ctx)
		return compareInputs(was.identity, f.identity), err
	}
	if was.layout == nil {
		return unproven, nil
	}
	now := f.identity
	var err error
	now.Contents, err = hashRows(ctx, f.file, was.in, was.layout)
	if err != nil && !ofStorage(err) && ctx.Err() == nil {
		return different, nil //nolint:nilerr // the run could read it
	}
	return compareInputs(was.identity, now), err
}

// pastInput adds what the folder's receipt knows to what a manifest says of an input.
func (f folder) pastInput(ctx context.Context, settings *Settings, in *audit.Input) (pastInput, error) {
	was := pastInput{identity: identityOf(in), in: in, layout: &settings.Layout}
	r, err := f.readReceipt(ctx, in)
	if errors.Is(err, errNoCheckpoint) {
		return was, nil
	}
	if err != nil {
		return was, err
	}
	if r.Contents == in.Contents { // otherwise a later job wrote it
		was.identity = r.past(in).identity
	}
	return was, nil
}
