package rundir

// This file decides whether an input is the same as before, for every command.

import (
	"context"
	"errors"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// An Identity is what is known of a file as it was at one time. Any text may be empty.
type Identity struct {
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
func identityOf(in *audit.Input) Identity {
	return Identity{Source: in.Source, Size: in.Size, Fingerprint: in.Fingerprint, Contents: in.Contents}
}

// A Match is how far two identities are known to be of one file. A greater one says more.
type Match uint8

// The matches, from none to the closest.
const (
	Different Match = iota
	Unproven
	// SameRows means that each row has the same URLs and time. Other columns were not compared.
	SameRows
	SameBytes
)

// CompareInputs goes by the ETag, or by a local file's size, times and inode, and failing those by the contents.
func CompareInputs(a, b Identity) Match {
	switch {
	case a.Size != b.Size, fingerprintsDiffer(a, b):
		return Different
	case fingerprintsProveSame(a, b), untouched(a, b):
		return SameBytes
	case a.Contents == "" || hashKind(a.Contents) != hashKind(b.Contents):
		return Unproven
	case a.Contents != b.Contents:
		return Different
	case hashKind(a.Contents) == bytesHash:
		return SameBytes
	}
	return SameRows
}

const etagKind = "etag"

// hashKind is the part of a fingerprint or of a hash of contents that says how it was made.
func hashKind(hash string) string {
	kind, _, _ := strings.Cut(hash, ":")
	return kind
}

// fingerprintsDiffer leaves out partition values, which depend on the job. A copy may have another ETag.
func fingerprintsDiffer(a, b Identity) bool {
	first, _, _ := strings.Cut(a.Fingerprint, sources.KeysMark)
	second, _, _ := strings.Cut(b.Fingerprint, sources.KeysMark)
	if hashKind(first) != hashKind(second) || first == second {
		return false
	}
	return hashKind(first) != etagKind || a.Source == b.Source
}

// fingerprintsProveSame trusts a web server's tag at one address only, since many are made of a date and a size.
func fingerprintsProveSame(a, b Identity) bool {
	onTheWeb := !storage.TraitsOf(a.Source).Listable || !storage.TraitsOf(b.Source).Listable
	if hashKind(a.Fingerprint) == etagKind && onTheWeb && a.Source != b.Source {
		return false
	}
	return sources.ProvesSame(a.Fingerprint, b.Fingerprint, a.Size)
}

// untouched reports whether both are of one local file, which nothing wrote to in between.
func untouched(a, b Identity) bool {
	if storage.TraitsOf(a.Source).HasETag || storage.TraitsOf(b.Source).HasETag {
		return false
	}
	if a.Stamp != "" && b.Stamp != "" {
		return a.Stamp == b.Stamp
	}
	return (a.isOld() || b.isOld()) && a.Source == b.Source && a.Version != "" && a.Version == b.Version
}

// A FoundInput is an input as it is now. It is not safe for concurrent use.
type FoundInput struct {
	store *storage.Store
	file  *sources.File
	// Identity has the hash of the file's bytes as Contents, once that is known.
	Identity Identity
}

// Identify returns what a file is now, without its contents.
func Identify(ctx context.Context, file *sources.File) (Identity, error) {
	fingerprint, err := file.Fingerprint(ctx)
	now := Identity{
		Source:      storage.Absolute(file.Name),
		Size:        file.Size,
		Fingerprint: fingerprint,
		Version:     file.Version,
		Stamp:       file.Stamp(),
	}
	return now, err
}

func newFoundInput(ctx context.Context, store *storage.Store, file *sources.File) (*FoundInput, error) {
	now, err := Identify(ctx, file)
	return &FoundInput{store: store, file: file, Identity: now}, err
}

// A PastInput is an input as a run read it.
type PastInput struct {
	Identity Identity
	// These say how its rows were read. Without them a hash of rows proves nothing.
	In     *audit.Input
	layout *sources.Layout
}

// Compare reads the file only if nothing else can tell.
func (f *FoundInput) Compare(ctx context.Context, was PastInput) (Match, error) {
	like := CompareInputs(was.Identity, f.Identity)
	ofBytes := hashKind(was.Identity.Contents) == bytesHash
	if like == SameBytes && ofBytes {
		f.Identity.Contents = was.Identity.Contents
	}
	if like != Unproven || was.Identity.Contents == "" {
		return like, nil
	}

	if ofBytes {
		err := f.hashBytes(ctx)
		return CompareInputs(was.Identity, f.Identity), err
	}
	if was.layout == nil {
		return Unproven, nil
	}
	now := f.Identity
	var err error
	now.Contents, err = hashRows(ctx, f.file, was.In, was.layout)
	if err != nil && !errs.OfStorage(err) && ctx.Err() == nil {
		return Different, nil //nolint:nilerr // the run could read it
	}
	return CompareInputs(was.Identity, now), err
}

// MatchesManifest reports whether what a manifest says of an input is enough to show that the file has the same bytes.
func (f *FoundInput) MatchesManifest(in *audit.Input) bool {
	return CompareInputs(identityOf(in), f.Identity) == SameBytes
}

// PastInput adds what the folder's checkpoint knows to what a manifest says of an input.
func (d Dir) PastInput(ctx context.Context, settings *Settings, in *audit.Input) (PastInput, error) {
	was := PastInput{Identity: identityOf(in), In: in, layout: &settings.Layout}
	r, err := d.ReadCheckpoint(ctx, in)
	if errors.Is(err, ErrNoCheckpoint) {
		return was, nil
	}
	if err != nil {
		return was, err
	}
	if r.Contents == in.Contents { // otherwise a later job wrote it
		was.Identity = r.Past(in).Identity
	}
	return was, nil
}
