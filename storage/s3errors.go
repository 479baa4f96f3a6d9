package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/robotsieve/robotsieve/internal/retry"
)

var (
	transientCodes = []string{"RequestTimeout", "ConditionalRequestConflict", "OperationAborted"}
	// An answer to HEAD has no body, so an expired token shows there as BadRequest.
	staleTokenCodes = []string{"ExpiredToken", "InvalidToken", "TokenRefreshRequired", "BadRequest"}
)

// codeOf returns S3's name for an error, or "".
func codeOf(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// statusOf returns the HTTP status that came with an error, or 0.
func statusOf(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

// classify turns the SDK's errors into this package's, and prepares for the next attempt.
func (o object) classify(err error) error {
	if _, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return networkFault(err)
	}
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return err
	}

	code := codeOf(err)
	status := response.HTTPStatusCode()
	header := response.Response.Header
	region := header.Get("X-Amz-Bucket-Region")
	moved := region != "" && (status == http.StatusMovedPermanently || status == http.StatusBadRequest)
	if moved {
		o.moveTo(region)
	}
	switch {
	case slices.Contains(staleTokenCodes, code) && o.backend.credentials != nil:
		o.backend.credentials.Invalidate()
		return &retry.Error{Err: fmt.Errorf("the AWS credentials may have expired: renew them: %w", err)}
	case moved:
		return &retry.Error{Err: err}
	case status == http.StatusNotFound && code != "NoSuchBucket" && code != "NoSuchUpload":
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	case isSlowDown(code, response.Response.Response):
		return &retry.Error{
			Err:      fmt.Errorf("S3 keeps throttling: run the command again later: %w", err),
			After:    retryAfter(header),
			Attempts: throttledAttempts,
			Reason:   s3Prefix + *o.bucket + " is throttling requests (SlowDown)",
		}
	case isTransientStatus(status), status < 300, slices.Contains(transientCodes, code):
		return &retry.Error{Err: err, After: retryAfter(header)}
	}
	return o.withRemedy(err)
}

// isSlowDown goes by the status where the request was a HEAD, whose answer has no body to hold a code.
func isSlowDown(code string, response *http.Response) bool {
	isHead := response.Request != nil && response.Request.Method == http.MethodHead
	return code == "SlowDown" || isHead && response.StatusCode == http.StatusServiceUnavailable
}

func (o object) moveTo(region string) {
	o.backend.mu.Lock()
	defer o.backend.mu.Unlock()
	o.backend.regions[*o.bucket] = region
}

func (o object) withRemedy(err error) error {
	denied := statusOf(err) == http.StatusForbidden
	switch {
	case denied && *o.bucket == "commoncrawl":
		return fmt.Errorf("access denied: Common Crawl's bucket needs the credentials of an AWS account: %w", err)
	case denied:
		return fmt.Errorf("access denied: check the credentials, or try --no-sign-request or --requester-pays: %w",
			err)
	case codeOf(err) == "InvalidRequest" && strings.Contains(err.Error(), "Content-MD5"):
		return fmt.Errorf("the bucket wants checksums: set AWS_REQUEST_CHECKSUM_CALCULATION=when_supported: %w", err)
	}
	return err
}
