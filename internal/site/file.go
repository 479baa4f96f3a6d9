package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/rowfile"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/internal/timeparse"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
)

// A siteFile searches one input. It decodes verdicts only as far as the site's last row.
type siteFile struct {
	site   *siteSearch
	in     *audit.Input
	counts siteCounts
	rows   *rowfile.Queue

	verdictFile *sources.File
	verdicts    *sources.Cursor // nil until a row needs them
	places      []int           // in verdicts, of each verdict column; -1 for one that is newer than the run
}

func (f *siteFile) AddToTotal() { f.site.total.add(&f.counts) }

func (f *siteFile) Search(ctx context.Context) error {
	defer func() {
		if f.verdicts != nil {
			f.verdicts.Close()
		}
	}()

	file, err := f.findEvidence(ctx)
	if err == nil {
		err = f.scan(ctx, file)
	}
	if err != nil {
		return fmt.Errorf("%s cannot answer for %s: %s: %w", f.site.folder, f.site.name, f.in.Path, err)
	}
	return nil
}

// findEvidence sets the file with the verdicts, and returns the one with the URLs. Annotated serves as both,
// but comes second because all its text must be read to check it.
func (f *siteFile) findEvidence(ctx context.Context) (_ *sources.File, err error) {
	if f.site.manifest.Settings.Writes(sinks.Verdicts) {
		input, err := f.site.inputs.FindSame(ctx, f.in)
		if err == nil {
			f.verdictFile, err = f.checkedOutput(ctx, sinks.Verdicts)
			return input, err
		}
		if !f.site.manifest.Settings.Writes(sinks.Annotated) {
			return nil, fmt.Errorf("%w; if the run's corpus is elsewhere, give --input", err)
		}
	}
	f.verdictFile, err = f.checkedOutput(ctx, sinks.Annotated)
	return f.verdictFile, err
}

// checkedOutput fails unless the output has the manifest's checksum.
func (f *siteFile) checkedOutput(ctx context.Context, kind sinks.Kind) (*sources.File, error) {
	file, err := f.site.folder.CheckedOutput(ctx, rundir.OutputPath(f.in, kind), f.site.outputs)
	if err != nil {
		return nil, err
	}
	return file.EscapedBy(f.site.manifest.Settings.CSVEscape), nil
}

func (f *siteFile) scan(ctx context.Context, file *sources.File) error {
	request := sources.Request{Layout: f.site.manifest.Settings.Layout, Like: rundir.SourceInput(f.in), NoTokens: true}
	corpus, err := sources.Open(ctx, file, request)
	if err != nil {
		return err
	}
	defer corpus.Close()

	err = corpus.Scan(ctx, func(pages *sources.Pages) (bool, error) { return true, f.searchBatch(ctx, pages) })
	if err != nil {
		return err
	}
	if decided := rundir.DecidedRows(f.in); f.counts.searched != decided {
		return fmt.Errorf("it has %d rows, where the run had %d: it has changed since", f.counts.searched, decided)
	}
	return f.site.options.Store.CheckUnchanged(ctx, file.Info)
}

func (f *siteFile) searchBatch(ctx context.Context, pages *sources.Pages) error {
	var urls []string
	more := 0
	for row, first := range pages.URLs {
		urls = append(urls[:0], first)
		for ; more < len(pages.MoreRows) && int(pages.MoreRows[more]) == row; more++ {
			urls = append(urls, pages.MoreURLs[more])
		}

		if own := f.findOwn(urls); own >= 0 {
			if err := f.note(ctx, f.describe(pages, row, urls, own)); err != nil {
				return err
			}
		}
		f.counts.searched++
	}
	return nil
}

// findOwn returns the place of the first URL that is the site's or an archived copy of one that is, or -1.
func (f *siteFile) findOwn(urls []string) int {
	hasHost := false
	for i, url := range urls {
		host := looseHost(url)
		if f.site.name.covers(host) {
			return i
		}
		if f.site.name.coversOriginal(url) {
			f.counts.copies++
			return i
		}
		hasHost = hasHost || strings.ContainsAny(host, ".:")
	}
	if !hasHost {
		f.counts.hostless++
	}
	return -1
}

// describe gives the cells of pageFields.
func (f *siteFile) describe(pages *sources.Pages, row int, urls []string, own int) []string {
	time := ""
	if pages.Timings[row] != batch.NoTime {
		time = timeparse.Format(pages.Times[row])
	}

	others := slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return url == "" || url == urls[own] })
	if len(others) > 0 {
		f.counts.shared++
	}
	number := strconv.FormatInt(f.counts.searched, 10)
	return []string{f.in.Path, number, rowfile.SpellURL(urls[own]), time, rowfile.SpellURL(strings.Join(others, " "))}
}

func (f *siteFile) openVerdicts(ctx context.Context) error {
	wanted := f.site.verdictColumns
	present, err := f.verdictFile.Readable(ctx, wanted)
	if err != nil {
		return err
	}
	for _, name := range wanted {
		f.places = append(f.places, slices.Index(present, name))
	}
	if f.places[0] < 0 {
		return fmt.Errorf("there is no column %q", wanted[0])
	}

	f.verdicts, err = sources.NewCursor(ctx, f.verdictFile, present...)
	return err
}

// seekVerdict brings the verdicts to the row that is being searched.
func (f *siteFile) seekVerdict(ctx context.Context) error {
	if f.verdicts == nil {
		if err := f.openVerdicts(ctx); err != nil {
			return err
		}
	}
	for f.verdicts.Row < f.counts.searched {
		err := f.verdicts.Next()
		if err == io.EOF {
			return errors.New("the input has more rows: it has changed since the run")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// note adds the verdict to a row's cells, and counts it.
func (f *siteFile) note(ctx context.Context, cells []string) error {
	if err := f.seekVerdict(ctx); err != nil {
		return fmt.Errorf("%s: %w", f.verdictFile.Rel, err)
	}

	keep := rundir.IsTrue(f.verdicts.Text(f.places[0]))
	if keep {
		f.counts.kept++
	} else {
		f.counts.dropped++
	}

	cells = append(cells, strconv.FormatBool(keep))
	for _, place := range f.places[1:] {
		value := ""
		if place >= 0 {
			value = strings.Clone(strings.ToValidUTF8(f.verdicts.Text(place), "\uFFFD"))
		}
		cells = append(cells, value)
	}
	cells = append(cells, f.site.runCells...)
	return f.rows.Write(cells, pageWeight(cells))
}

// pageWeight is about how much memory a row takes.
func pageWeight(cells []string) (weight int) {
	for _, cell := range cells {
		weight += 16 + len(cell)
	}
	return weight
}
