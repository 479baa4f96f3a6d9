package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const s3Scheme = "s3://"

type s3Backend struct {
	options Options
	mu      sync.Mutex
	client  *s3.Client
	regions map[string]string // of the buckets that are not in the configured one
}

// An object is a key in a bucket, with the means to reach it.
type object struct {
	*s3.Client
	backend     *s3Backend
	bucket, key *string
}

func (b *s3Backend) object(ctx context.Context, name string) (object, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(name, s3Scheme), "/")
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client == nil {
		cfg, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(b.options.Profile), config.WithDefaultRegion("us-east-1"),
			config.WithLogger(logging.Nop{}), config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(tuneTransport)))
		if err != nil {
			return object{}, err
		}
		if b.options.NoSignRequest {
			cfg.Credentials = aws.AnonymousCredentials{}
		} else if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
			return object{}, fmt.Errorf("no AWS credentials: set them, or give --no-sign-request for a public bucket: %w", err)
		}
		b.client, b.regions = s3.NewFromConfig(cfg, b.configure), map[string]string{}
	}
	return object{b.client, b, &bucket, &key}, nil
}

func (b *s3Backend) configure(o *s3.Options) {
	o.Retryer = aws.NopRetryer{} // retry also covers bodies, which the SDK's does not
	o.UsePathStyle = b.options.PathStyle || o.BaseEndpoint != nil
	// Many S3 servers know nothing of the trailing checksums that are otherwise sent.
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	if b.options.RequesterPays {
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
	}
}

func (o object) inRegion(options *s3.Options) {
	o.backend.mu.Lock()
	defer o.backend.mu.Unlock()
	if region := o.backend.regions[*o.bucket]; region != "" {
		options.Region = region
	}
}

// classify turns the SDK's errors into this package's.
func (o object) classify(err error) error {
	if _, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return networkFault(err)
	}
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return err
	}
	code := ""
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	switch status, region := response.HTTPStatusCode(), response.Response.Header.Get("X-Amz-Bucket-Region"); {
	case region != "" && (status == http.StatusMovedPermanently || status == http.StatusBadRequest):
		o.backend.mu.Lock()
		defer o.backend.mu.Unlock()
		o.backend.regions[*o.bucket] = region
		return passing{error: err}
	case status == http.StatusNotFound && code != "NoSuchBucket" && code != "NoSuchUpload":
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	case status == http.StatusServiceUnavailable && *o.bucket == "commoncrawl":
		return statusError(response.Response.Response)
	case passingStatus(status), status < 300, code == "RequestTimeout", code == "ConditionalRequestConflict":
		return passing{error: err}
	case status == http.StatusForbidden:
		return fmt.Errorf("access denied: check the credentials, or try --no-sign-request or --requester-pays: %w", err)
	}
	return err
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

func (b *s3Backend) list(ctx context.Context, dir string, _ func(string) bool) ([]Info, error) {
	o, err := b.object(ctx, Join(dir, ""))
	if err != nil {
		return nil, err
	}
	var files []Info
	for pages := s3.NewListObjectsV2Paginator(o.Client, &s3.ListObjectsV2Input{Bucket: o.bucket, Prefix: o.key}); pages.HasMorePages(); {
		err := retry(ctx, func() error {
			page, err := pages.NextPage(ctx, o.inRegion)
			if err != nil {
				return o.classify(err)
			}
			for _, item := range page.Contents {
				if key := aws.ToString(item.Key); !strings.HasSuffix(key, "/") {
					files = append(files, Info{Name: s3Scheme + *o.bucket + "/" + key, Size: aws.ToInt64(item.Size), Version: etag(item.ETag)})
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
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
	return got.Body, info, skipTo(got.Body, at, offset)
}

// replace needs a server that honours If-Match and If-None-Match on a PUT.
func (b *s3Backend) replace(ctx context.Context, name string, old, data []byte) error {
	o, err := b.object(ctx, name)
	if err != nil {
		return err
	}
	s := stream{ctx: ctx, file: Info{Name: name, Size: -1}, end: -1}
	defer s.Close()
	current, err := io.ReadAll(&s)
	if errors.Is(err, ErrChanged) {
		return ErrConflict
	}
	if write, err := mustWrite(current, err, old, data); !write {
		return err
	}
	input := &s3.PutObjectInput{Bucket: o.bucket, Key: o.key, Body: bytes.NewReader(data), IfNoneMatch: aws.String("*")}
	if old != nil {
		input.IfNoneMatch, input.IfMatch = nil, aws.String(`"`+s.file.Version+`"`)
	}
	_, err = o.PutObject(ctx, input, o.inRegion)
	if err = o.classify(err); errors.Is(err, ErrChanged) {
		return passing{error: ErrConflict} // the next attempt sees what the winner wrote
	}
	return err
}

func (b *s3Backend) remove(ctx context.Context, name string) error {
	o, err := b.object(ctx, name)
	if err != nil {
		return err
	}
	_, err = o.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: o.bucket, Key: o.key}, o.inRegion)
	if err = o.classify(err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
