package format

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

// A JSON array shares its ending with JSON Lines, so the table of formats does not lead to it.
func TestContractOfJSONArrays(t *testing.T) {
	array := fixture{make: makeJSONArray, firstPlace: 2, endMark: true, looseText: true}
	for _, name := range []string{"pages.json", "pages.json.gz"} {
		t.Run(name, subject{fixture: array, kind: Detect(name)}.run)
	}
}

func makeJSONArray(_ *testing.T, urls []string) []byte {
	pages := []page{}
	for _, url := range urls {
		pages = append(pages, page{URL: url})
	}
	return Must(json.MarshalIndent(pages, "", " "))
}

func makeURLList(_ *testing.T, urls []string) []byte {
	return []byte(strings.Join(append(slices.Clone(urls), ""), "\n"))
}

func (s subject) refusesColumns(t *testing.T) {
	reader := Must(s.open(t, s.file(t, someURLs(3))))
	_, err := Copy(t.Context(), reader, []string{"url"}, false, func(int) bool { return true })
	Fails(t, err, "annotated", "verdicts")
}

// unextended leaves out the output to which Copy adds columns.
type unextended struct{ table.Reader }

func (r unextended) Start(plan table.Plan) error {
	plan.Outputs = slices.DeleteFunc(plan.Outputs, func(output table.Output) bool { return len(output.Added) > 0 })
	return r.Reader.Start(plan)
}

func (r unextended) Next() (table.Batch, error) {
	batch, err := r.Reader.Next()
	return unextendedBatch{batch}, err
}

type unextendedBatch struct{ table.Batch }

func (unextendedBatch) Extend(int, []table.Column) error { return nil }
