package sources

// This file finds the columns of a snapshot table.

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

var (
	errNoSnapshots = errors.New("there is no pair of columns url and body, or domain and content: " +
		"a snapshot table has url, fetched_at and body, and may have status and location")
	errNoFetchedAt = errors.New("there is no column fetched_at: say when the files were fetched with --fetched-at")
)

// statusNames are the names of the column of HTTP statuses, best first.
var statusNames = []string{
	"status", "status_code", "statuscode", "http_status", "httpstatus", "http_status_code", "http_code",
	"fetch_status", "response_status", "response_code",
}

// mayBeStatus matches other names of a column that may tell a file from an error page.
var mayBeStatus = regexp.MustCompile(`(?i)status|(^|\.)((http|resp|response|return|result|error)?[ _-]?code|http|rc)$`)

func (t *snapshotTable) start() error {
	columns := t.reader.Columns()
	address := findColumn(columns, "url", "domain")
	body := findColumn(columns, "body", "content")
	hasStatus := findColumn(columns, statusNames...) != ""
	if body == "" && t.isKeyed() && hasStatus {
		body = "body"
	}
	if address == "" || body == "" {
		return withColumns(errNoSnapshots, columns)
	}
	if findColumn(columns, "fetched_at") == "" && t.options.FetchedAt == "" {
		return withColumns(errNoFetchedAt, columns)
	}
	if i := slices.IndexFunc(columns, mayBeStatus.MatchString); i >= 0 && !hasStatus {
		return fmt.Errorf("there is no column status, so every row would count as a 200, but there is %q: "+
			"rename it to status if it holds the HTTP status, or else add a column status", columns[i])
	}

	t.byHost = strings.EqualFold(address, "domain")
	t.bodyIsNoText = hasNoText(t.reader, body)
	t.plan = table.Plan{Columns: []string{address, body}, Names: [][]string{{address}, {body}}}
	t.time = t.planOptional("fetched_at")
	t.status = t.planOptional(statusNames...)
	t.location = t.planOptional("location")

	t.plan.NullAsEmpty = []int{t.status}
	t.plan.AsWritten = []int{bodyColumn}
	if t.options.SkipBad {
		t.plan.Reject = func([]byte) error {
			t.skipped.Skip()
			return nil
		}
	}
	return t.reader.Start(t.plan)
}

// isKeyed reports whether each line has its own keys, so that a column may first come on any line.
func (t *snapshotTable) isKeyed() bool {
	_, keyed := t.reader.(table.Keyed)
	return keyed
}

// planOptional returns the place of a column that a table need not have.
func (t *snapshotTable) planOptional(names ...string) int {
	column := findColumn(t.reader.Columns(), names...)
	if column == "" && !t.isKeyed() {
		return absent
	}
	t.plan.Columns = append(t.plan.Columns, cmp.Or(column, names[0]))
	t.plan.Names = append(t.plan.Names, names)
	return len(t.plan.Columns) - 1
}
