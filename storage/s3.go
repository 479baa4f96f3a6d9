package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const s3Prefix = "s3://"

var s3Scheme = &scheme{
	prefixes:         []string{"s3"},
	aliases:          []string{"s3a", "s3n"},
	syntax:           keySyntax,
	traits:           overNetwork(Traits{Listable: true, Writable: true}),
	emptyMayBeFolder: true, // on some servers
	connect:          func(s *Store) backend { return &s3Backend{store: s} },
}

type s3Backend struct {
	store *Store

	mu          sync.Mutex
	client      *s3.Client
	credentials *aws.CredentialsCache // nil if requests are not signed
	regions     map[string]string     // of the buckets that are not in the configured one
}

// An object is a key in a bucket, with the means to reach it.
type object struct {
	*s3.Client
	backend     *s3Backend
	bucket, key *string
}

func (b *s3Backend) object(ctx context.Context, name string) (object, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(name, s3Prefix), "/")
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client == nil {
		if err := b.connect(ctx); err != nil {
			return object{}, err
		}
	}
	return object{b.client, b, &bucket, &key}, nil
}

func (o object) inRegion(options *s3.Options) {
	o.backend.mu.Lock()
	defer o.backend.mu.Unlock()
	if region := o.backend.regions[*o.bucket]; region != "" {
		options.Region = region
	}
}

func (o object) retry(ctx context.Context, do func() error) error {
	return o.backend.store.retries.Do(ctx, do)
}

func etag(value *string) string { return strings.Trim(aws.ToString(value), `"`) }

func (b *s3Backend) stat(ctx context.Context, name string) (Info, error) {
	o, err := b.object(ctx, name)
	if err != nil {
		return Info{}, err
	}
	if *o.key == "" || strings.HasSuffix(*o.key, "/") {
		return Info{}, fs.ErrNotExist
	}
	head, err := o.HeadObject(ctx, &s3.HeadObjectInput{Bucket: o.bucket, Key: o.key}, o.inRegion)
	if err != nil {
		return Info{}, o.classify(err)
	}
	return Info{Name: name, Size: aws.ToInt64(head.ContentLength), Version: etag(head.ETag)}, nil
}

func (b *s3Backend) list(ctx context.Context, dir string, _ func(string) bool) ([]Entry, error) {
	o, err := b.object(ctx, Join(dir, ""))
	if err != nil {
		return nil, err
	}

	var files []Entry
	var token *string
	for {
		page, err := o.listPage(ctx, token)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Contents {
			name := s3Prefix + *o.bucket + "/" + aws.ToString(item.Key)
			if strings.HasSuffix(name, "/") {
				continue
			}
			info := Info{Name: name, Size: aws.ToInt64(item.Size), Version: etag(item.ETag)}
			files = append(files, Entry{Info: info, Rel: strings.TrimPrefix(aws.ToString(item.Key), *o.key)})
		}
		if !aws.ToBool(page.IsTruncated) {
			return files, nil
		}

		// The SDK's paginator would take this for the end.
		next := aws.ToString(page.NextContinuationToken)
		if next == "" || next == aws.ToString(token) {
			return nil, errors.New("the server cut the listing short: it must support ListObjectsV2")
		}
		token = &next
	}
}

func (o object) listPage(ctx context.Context, token *string) (page *s3.ListObjectsV2Output, err error) {
	input := &s3.ListObjectsV2Input{Bucket: o.bucket, Prefix: o.key, ContinuationToken: token}
	err = o.retry(ctx, func() error {
		page, err = o.ListObjectsV2(ctx, input, o.inRegion)
		return o.classify(err)
	})
	return page, err
}

func (b *s3Backend) open(ctx context.Context, file Info, offset, length int64) (io.ReadCloser, Info, error) {
	o, err := b.object(ctx, file.Name)
	if err != nil {
		return nil, Info{}, err
	}
	input := &s3.GetObjectInput{Bucket: o.bucket, Key: o.key}
	if span := byteRange(offset, length); span != "" {
		input.Range = &span
	}
	if file.Version != "" {
		input.IfMatch = aws.String(`"` + file.Version + `"`)
	}
	got, err := o.GetObject(ctx, input, o.inRegion)
	if err != nil {
		return nil, Info{}, o.classify(err)
	}
	info := Info{Name: file.Name, Size: -1, Version: etag(got.ETag)}
	var at int64
	if got.ContentRange != nil {
		at, info.Size = parseContentRange(*got.ContentRange)
	} else if got.ContentLength != nil {
		info.Size = *got.ContentLength
	}
	body, err := bodyFrom(got.Body, at, offset)
	return body, info, err
}

var errNoConditions = errors.New("the server refuses conditional writes (If-Match and If-None-Match on a PUT), " +
	"which keep two processes from losing each other's work: write to a local folder or another server")

var errAlreadyReplaced = errors.New("the file holds the data already")

// replace compares and writes under a lock, since a server may ignore the conditions of a PUT without a word.
func (b *s3Backend) replace(ctx context.Context, name string, old, data []byte) error {
	// Of many that wait to replace the same content, only the first needs the lock.
	stillNeeded := func() error {
		_, write, err := b.versionToReplace(ctx, name, old, data)
		if err == nil && !write {
			return errAlreadyReplaced
		}
		return err
	}
	dir, base := Split(name)
	lock, err := b.store.hold(ctx, Join(dir, "."+base+".locks"), Holder{patient: true}, stillNeeded)
	if errors.Is(err, errAlreadyReplaced) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lock.Release(ctx)
	return b.replaceHolding(ctx, lock, name, old, data)
}

// replaceHolding sends conditions too, which stop a request that arrives after its sender has lost the lock.
// It takes a 412 for a conflict only if the file has really changed.
func (b *s3Backend) replaceHolding(ctx context.Context, lock *Lock, name string, old, data []byte) error {
	o, err := b.object(ctx, name)
	if err != nil {
		return err
	}

	// Ceph and DigitalOcean Spaces answer 412 to an ETag in quotes, which the standard asks for.
	for _, quote := range []string{`"`, ""} {
		version, write, err := b.versionToReplace(ctx, name, old, data)
		if !write {
			return err
		}
		if err := lock.check(ctx); err != nil {
			return err
		}
		input := &s3.PutObjectInput{Bucket: o.bucket, Key: o.key, Body: bytes.NewReader(data)}
		if old == nil {
			input.IfNoneMatch = aws.String("*")
		} else {
			input.IfMatch = aws.String(quote + version + quote)
		}

		_, err = o.PutObject(ctx, input, o.inRegion)
		if statusOf(err) == http.StatusNotImplemented {
			return errNoConditions
		}
		err = o.classify(err)
		if !errors.Is(err, ErrChanged) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}

	_, write, err := b.versionToReplace(ctx, name, old, data)
	if !write {
		return err
	}
	return errNoConditions
}

// versionToReplace reads the file, and makes Replace's decision.
func (b *s3Backend) versionToReplace(ctx context.Context, name string, old, data []byte) (string, bool, error) {
	s := b.store.stream(ctx, Info{Name: name, Size: -1}, 0, -1)
	defer s.Close()
	current, err := io.ReadAll(s)
	if errors.Is(err, ErrChanged) {
		return "", false, ErrConflict
	}

	write, err := mustWrite(current, err, old, data)
	if write && old != nil && s.file.Version == "" {
		return "", false, errNoConditions
	}
	return s.file.Version, write, err
}

func (b *s3Backend) remove(ctx context.Context, name string) error {
	o, err := b.object(ctx, name)
	if err != nil {
		return err
	}
	_, err = o.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: o.bucket, Key: o.key}, o.inRegion)
	err = o.classify(err)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
