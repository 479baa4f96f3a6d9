package wayback

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robotsieve/robotsieve/internal/weburl"
)

const (
	stampLayout  = "20060102150405"
	maxPageBytes = 32 << 20
	maxPages     = 200
)

// An address is a normal origin with a path and query.
type address struct{ origin, path string }

func (a address) String() string { return a.origin + a.path }

// key is the same for addresses that one query lists together.
func (a address) key() string { return weburl.Site(a.origin) + strings.ToLower(a.path) }

func parseAddress(raw string) (address, bool) {
	origin, path, ok := weburl.Split(raw)
	return address{origin: origin, path: cmp.Or(path, "/")}, ok
}

// A line is a capture as the CDX API lists it.
type line struct {
	address address
	// original is the address as the archive spells it.
	original string
	time     int64
	// status is 0 where the line has none, as for a revisit.
	status int
	digest string
	// tied says that the address has another capture in the same second, which a replay may give instead.
	tied bool
}

type page struct {
	lines     []line
	resumeKey string
}

func stamp(t int64) string { return time.Unix(t, 0).UTC().Format(stampLayout) }

// parsePage reads an answer in JSON, the form in which a cut answer or an error page cannot pass for a short list.
func parsePage(data []byte) (page, error) {
	var rows [][]string
	err := json.Unmarshal(data, &rows)
	if err != nil || rows == nil {
		return page{}, fmt.Errorf("the answer is no list of captures: it starts %.40q", data)
	}

	var p page
	n := len(rows)
	if n >= 2 && len(rows[n-2]) == 0 && len(rows[n-1]) == 1 {
		p.resumeKey = rows[n-1][0]
		rows = rows[:n-2]
	}
	if len(rows) == 0 {
		return p, nil
	}

	var columns [4]int
	for i, name := range []string{"timestamp", "original", "statuscode", "digest"} {
		columns[i] = slices.Index(rows[0], name)
		if columns[i] < 0 {
			return page{}, fmt.Errorf("the list of captures has no field %q", name)
		}
	}
	for _, row := range rows[1:] {
		if len(row) <= slices.Max(columns[:]) {
			continue
		}
		l, ok := parseLine(row[columns[0]], row[columns[1]], row[columns[2]], row[columns[3]])
		if ok {
			p.lines = append(p.lines, l)
		}
	}
	return p, nil
}

// parseLine refuses a capture that cannot be placed: one with an impossible time, or of no web address.
func parseLine(timestamp, original, status, digest string) (line, bool) {
	at, err := time.Parse(stampLayout, timestamp)
	if err != nil || len(timestamp) != len(stampLayout) || at.Unix() < 0 {
		return line{}, false
	}
	where, ok := parseAddress(original)
	if !ok {
		return line{}, false
	}

	code, err := strconv.Atoi(status)
	if err != nil || code < 100 || code > 999 {
		code = 0
	}
	return line{
		address:  where,
		original: original,
		time:     at.Unix(),
		status:   code,
		digest:   strings.TrimPrefix(strings.ToUpper(digest), "SHA1:"),
	}, true
}

// query gets one page of the captures of an address and of its twins.
func (c *client) query(ctx context.Context, of address, params url.Values) (page, error) {
	params.Set("url", of.String())
	params.Set("output", "json")
	params.Set("showResumeKey", "true")
	params.Set("limit", strconv.Itoa(c.service.limits.pageLines))

	var p page
	err := c.get(ctx, request{
		url:      c.service.base.String() + "/cdx/search/cdx?" + params.Encode(),
		limiter:  c.queries,
		maxBytes: maxPageBytes,
		accept: func(r *reply) (err error) {
			if r.status != http.StatusOK {
				return fmt.Errorf("the archive answered with status %d", r.status)
			}
			data, _ := decode(r.body, "", maxPageBytes)
			if len(data) > maxPageBytes {
				return fmt.Errorf("the answer is over %d bytes", maxPageBytes)
			}
			p, err = parsePage(data)
			return err
		},
	})
	return p, err
}

// queryAll gets every page of a range of time.
func (c *client) queryAll(ctx context.Context, of address, from, to int64) ([]line, error) {
	params := url.Values{"from": {stamp(from)}, "to": {stamp(to)}}
	var lines []line
	for range maxPages {
		p, err := c.query(ctx, of, params)
		if err != nil {
			return nil, err
		}
		lines = append(lines, p.lines...)
		if p.resumeKey == "" {
			return lines, nil
		}
		if p.resumeKey == params.Get("resumeKey") {
			return nil, errors.New("the list of captures repeats a page")
		}
		params.Set("resumeKey", p.resumeKey)
	}
	return nil, fmt.Errorf("the list of captures has over %d pages", maxPages)
}
