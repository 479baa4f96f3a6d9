package storage

// This file makes the requests to the Hub itself, which alone get the token.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/retry"
)

const (
	defaultHub = "https://huggingface.co"
	maxHubHops = 10
	// hubTries is for a request that is throttled. Other processes may use up the next windows too.
	hubTries = 30

	hubLimitReason = "the Hub's rate limit is used up (HF_TOKEN raises it)"
)

func hubEndpoint() (string, error) {
	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), defaultHub), "/")
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return "", fmt.Errorf("HF_ENDPOINT is no web address: give one such as %s, or unset it", defaultHub)
	}
	return endpoint, nil
}

// hubToken returns "" if the user has none. It looks where Hugging Face's own tools do.
func hubToken() (string, error) {
	token := strings.TrimSpace(os.Getenv("HF_TOKEN"))
	if token == "" {
		saved, err := os.ReadFile(hubTokenFile())
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("reading the Hugging Face token: %w: set HF_TOKEN instead", err)
		}
		token = strings.TrimSpace(string(saved))
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the Hugging Face token is not one word: correct HF_TOKEN, or the file token in HF_HOME")
	}
	return token, nil
}

func hubTokenFile() string {
	home, _ := os.UserHomeDir() // without one, there is no such file
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, "/.cache"))
	folder := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cache, "huggingface"))
	return cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(folder, "token"))
}

// ask returns the Hub's answer, of any status, for an address below its own. It follows no redirect to another host.
func (b *hubBackend) ask(ctx context.Context, below, span string) (*http.Response, error) {
	request, err := newHubRequest(ctx, below, span)
	if err != nil {
		return nil, err
	}
	// The Hub counts the calls of its API, under /api, apart from the requests for files.
	limit, _, _ := strings.Cut(strings.TrimPrefix(below, "/"), "/")

	for range maxHubHops {
		if err := b.awaitLimit(ctx, limit); err != nil {
			return nil, err
		}
		response, err := b.store.web.transport.RoundTrip(request)
		if err != nil {
			return nil, networkFault(err)
		}
		b.known.noteLimit(limit, limitWait(response.Header))

		next := redirectOf(response)
		if next == nil || next.Scheme != request.URL.Scheme || next.Host != request.URL.Host {
			return response, nil
		}
		_ = response.Body.Close()
		request = request.Clone(ctx)
		request.URL = next
		request.Response = response
	}
	return nil, errors.New("the Hub's redirects do not end: check HF_ENDPOINT")
}

func newHubRequest(ctx context.Context, below, span string) (*http.Request, error) {
	endpoint, err := hubEndpoint()
	if err != nil {
		return nil, err
	}
	token, err := hubToken()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+below, nil)
	if err != nil {
		return nil, withoutAddress(err)
	}

	request.Header.Set("User-Agent", defaultUserAgent)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if span != "" {
		request.Header.Set("Range", span)
	}
	return request, nil
}

// redirectOf returns nil for an answer that leads nowhere.
func redirectOf(response *http.Response) *url.URL {
	target, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 {
		return nil
	}
	return target
}

var usedUpLimit = regexp.MustCompile(`;\s*r=0\s*;\s*t=(\d{1,9})\b`)

// limitWait returns how long a header such as `RateLimit: "api";r=0;t=55` leaves no request to make.
func limitWait(header http.Header) time.Duration {
	match := usedUpLimit.FindStringSubmatch(strings.Join(header.Values("RateLimit"), ","))
	if match == nil {
		return 0
	}
	seconds, _ := strconv.Atoi(match[1]) // the pattern has checked it
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

func (m *hubMemory) noteLimit(limit string, wait time.Duration) {
	if wait == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.resume[limit] = time.Now().Add(wait)
}

func (b *hubBackend) awaitLimit(ctx context.Context, limit string) error {
	b.known.mu.Lock()
	wait := time.Until(b.known.resume[limit])
	b.known.mu.Unlock()
	if wait <= 0 {
		return nil
	}
	b.store.waits.report(hubLimitReason, wait)
	return retry.Sleep(ctx, wait)
}

func lacksEntry(response *http.Response) bool {
	return response.StatusCode == http.StatusNotFound && response.Header.Get("X-Error-Code") == "EntryNotFound"
}

// hubRefusals explains the values of X-Error-Code.
var hubRefusals = map[string]string{
	"RepoNotFound": "the Hub has no such dataset, or it is private: " +
		"check the name, or set HF_TOKEN to a token that may read it",
	"RevisionNotFound": "the dataset has no such revision: give a branch, a tag or a commit after the @, " +
		"and write a slash in a branch as %2F",
	"EntryNotFound": "the Hub lists the file but does not have it: run the command again, or give another revision",
	"GatedRepo": "the dataset is gated: accept its terms on its page on the Hub, " +
		"and set HF_TOKEN to a token of that account",
}

// refusal never gives fs.ErrNotExist: only a listing shows that a file is absent.
func (b *hubBackend) refusal(response *http.Response) error {
	if reason := hubRefusals[response.Header.Get("X-Error-Code")]; reason != "" {
		return errors.New(reason)
	}

	code := response.StatusCode
	switch {
	case code == http.StatusTooManyRequests:
		return &retry.Error{
			Err: errors.New("the Hub keeps throttling (HTTP 429): " +
				"set HF_TOKEN, which raises its limits, or run the command again later"),
			After:    max(retryAfter(response.Header), b.store.web.pause),
			Attempts: hubTries,
			Reason:   hubLimitReason,
		}
	case isTransientStatus(code):
		return b.store.web.statusError(response)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("the Hub refuses access (HTTP %d): set HF_TOKEN to a token that may read the dataset", code)
	}
	return fmt.Errorf("the Hub answered HTTP %d %s: check the name, and HF_ENDPOINT", code, http.StatusText(code))
}
