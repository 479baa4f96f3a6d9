package storage

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/retry"
)

const (
	firstPartSize = 8 << 20
	partsAtOnce   = 4
	maxParts      = 10_000
)

// An upload sends a small file in one request, and a larger one in parts.
type upload struct {
	object       object
	ctx, partCtx context.Context //nolint:containedctx // Write takes none
	cancel       context.CancelFunc
	sending      *errgroup.Group
	id           *string
	checksum     types.ChecksumAlgorithm // of each part; "" for none
	parts        []*types.CompletedPart
	evenParts    bool
	pending      []byte
	size         int64
	done         bool
}

func (b *s3Backend) create(ctx context.Context, name, _ string) (Writer, error) {
	o, err := b.object(ctx, name)
	if err != nil {
		return nil, err
	}
	u := &upload{object: o, evenParts: o.Options().BaseEndpoint != nil}
	if o.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenSupported {
		u.checksum = types.ChecksumAlgorithmCrc32
	}
	u.ctx, u.cancel = context.WithCancel(ctx)
	u.sending, u.partCtx = errgroup.WithContext(u.ctx)
	u.sending.SetLimit(partsAtOnce)
	return u, nil
}

var errTooManyParts = errors.New("the file needs more than the 10,000 parts that an upload may have, " +
	"which hold 78 GiB at a custom endpoint: split the input, or write to a local folder")

// partSize is the same for all parts at a custom endpoint, as R2 demands.
// Amazon's own S3 takes parts of any size, so there it doubles every thousand, for files past 78 GiB.
func (u *upload) partSize() int {
	if u.evenParts {
		return firstPartSize
	}
	return firstPartSize << (len(u.parts) / 1000)
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), u.partSize()-len(u.pending))
		u.pending = append(buffers.Grow(u.pending, n), rest[:n]...)
		rest = rest[n:]
		if len(u.pending) == u.partSize() {
			if err := u.sendPart(); err != nil {
				return 0, err
			}
			u.pending = buffers.Get(u.partSize())[:0]
		}
	}
	u.size += int64(len(p))
	return len(p), nil
}

func (u *upload) begin() error {
	input := &s3.CreateMultipartUploadInput{Bucket: u.object.bucket, Key: u.object.key, ChecksumAlgorithm: u.checksum}
	started, err := u.object.CreateMultipartUpload(u.ctx, input, u.object.inRegion)
	if err != nil {
		return u.object.classify(err)
	}
	u.id = started.UploadId
	return nil
}

func (u *upload) sendPart() error {
	if len(u.parts) == maxParts {
		return errTooManyParts
	}
	if u.id == nil {
		if err := u.object.retry(u.ctx, u.begin); err != nil {
			return err
		}
	}
	data := u.pending
	u.pending = nil
	part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	u.sending.Go(func() error { return u.putPart(part, data) })
	return context.Cause(u.partCtx)
}

// putPart fills in part, and takes over data.
func (u *upload) putPart(part *types.CompletedPart, data []byte) error {
	attempts := 0
	err := u.object.retry(u.partCtx, func() error {
		attempts++
		sent, err := u.object.UploadPart(u.partCtx, &s3.UploadPartInput{
			Bucket:            u.object.bucket,
			Key:               u.object.key,
			UploadId:          u.id,
			PartNumber:        part.PartNumber,
			ChecksumAlgorithm: u.checksum,
			Body:              bytes.NewReader(data),
		}, u.object.inRegion)
		if err != nil {
			return u.object.classify(err)
		}
		part.ETag = sent.ETag
		if u.checksum != "" {
			part.ChecksumCRC32 = sent.ChecksumCRC32
		}
		return nil
	})
	// The transport may still be reading the body of a request that failed.
	if err == nil && attempts == 1 {
		buffers.Put(data)
	}
	return err
}

func (u *upload) Commit() error {
	err := u.commit()
	u.done = err == nil
	return err
}

func (u *upload) commit() error {
	if u.id == nil {
		return u.object.retry(u.ctx, func() error {
			input := &s3.PutObjectInput{Bucket: u.object.bucket, Key: u.object.key, Body: bytes.NewReader(u.pending)}
			_, err := u.object.PutObject(u.ctx, input, u.object.inRegion)
			return u.object.classify(err)
		})
	}
	if len(u.pending) > 0 {
		if err := u.sendPart(); err != nil {
			return err
		}
	}
	if err := u.sending.Wait(); err != nil {
		return err
	}
	return u.complete()
}

// complete joins the parts.
func (u *upload) complete() error {
	var list types.CompletedMultipartUpload
	for _, part := range u.parts {
		list.Parts = append(list.Parts, *part)
	}
	repeated := false
	return u.object.retry(u.ctx, func() error {
		_, err := u.object.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
			Bucket:          u.object.bucket,
			Key:             u.object.key,
			UploadId:        u.id,
			MultipartUpload: &list,
		}, u.object.inRegion)
		err = u.object.classify(err)
		if repeated && codeOf(err) == "NoSuchUpload" {
			// An earlier attempt may have worked although its answer was lost.
			info, statErr := u.object.backend.stat(u.ctx, s3Prefix+*u.object.bucket+"/"+*u.object.key)
			if retry.IsTransient(statErr) || statErr == nil && info.Size == u.size {
				return statErr
			}
		}
		repeated = true
		return err
	})
}

func (u *upload) Abort() {
	u.cancel()
	if u.done || u.id == nil {
		return
	}
	u.done = true
	_ = u.sending.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), 10*time.Second)
	defer cancel()
	_ = u.object.retry(ctx, func() error {
		input := &s3.AbortMultipartUploadInput{Bucket: u.object.bucket, Key: u.object.key, UploadId: u.id}
		_, err := u.object.AbortMultipartUpload(ctx, input, u.object.inRegion)
		return u.object.classify(err)
	})
}
