package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/robotsieve/robotsieve/internal/compress"
	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// TestContract holds every format of the table, under each compression that it takes, to the same promises.
func TestContract(t *testing.T) {
	for _, format := range all {
		t.Run(format.Name, func(t *testing.T) {
			fixture, ok := fixtures[format.Name]
			if !ok {
				t.Fatalf("the format %s has no fixture: add one to fixtures_test.go", format.Name)
			}
			Equal(t, "it holds no table", format.Open == nil, fixture.noTable)
			if fixture.noTable {
				return
			}
			names := namesOf(format)
			if fixture.plainOnly {
				names = names[:1]
			}
			for _, name := range names {
				t.Run(name, subject{fixture: fixture, kind: Detect(name)}.run)
			}
		})
	}
}

func namesOf(format *table.Format) []string {
	name := "pages" + format.Endings[0]
	if format.Packing != table.PackedWhole {
		return []string{name}
	}
	return []string{name, name + ".gz", name + ".zst", name + ".xz"} // bzip2 is slow, and goes the way of xz
}

// A subject is one format with one compression.
type subject struct {
	fixture
	kind  Kind
	fault func(op, name string) error // of the store
}

func (s subject) run(t *testing.T) {
	t.Run("reads every row in order", s.readsEveryRow)
	t.Run("reads a file without rows", s.readsNoRows)
	t.Run("fails on a missing file", s.failsOnMissingFile)
	t.Run("reports each failure of its store", s.reportsStoreFailures)
	t.Run("fails on a cut file", s.failsOnCutFile)
	t.Run("names the place of a cut", s.namesPlaceOfCut)
	t.Run("names the place of damage", s.namesPlaceOfDamage)
	if s.kind.Codec == compress.None {
		t.Run("holds little of a large file", s.holdsLittle)
	}
	if s.kind.format.Footer != nil {
		t.Run("has a footer that follows the rows", s.footerFollowsRows)
	}
	t.Run("parts and extends the rows", s.partsAndExtends)
	t.Run("leaves no trace of a dropped row", s.leavesNoTrace)
	if s.kind.format.Packing == table.PackedWhole {
		t.Run("keeps every byte if it keeps every row", s.keepsEveryByte)
	}
	t.Run("writes a valid file without rows", s.writesNoRows)
	t.Run("reports a failed write", s.reportsFailedWrite)
}

// manyURLs makes several batches, whether the format counts them in rows or in bytes.
// Gzip stands for the other codecs in that, some of which are slow.
func (s subject) manyURLs(t *testing.T) []string {
	if s.kind.Codec != compress.None && s.kind.Codec != compress.Gzip {
		return someURLs(100)
	}
	return someURLs(min(25_000, s.rowsIn(t, 5<<19)))
}

// rowsIn says about how many rows make a file of that size, before any compression of the whole.
func (s subject) rowsIn(t *testing.T, size int) int {
	const tried = 200
	return size * tried / len(s.make(t, someURLs(tried)))
}

func someURLs(count int) []string {
	var urls []string
	for i := range count {
		urls = append(urls, fmt.Sprintf(`https://host%d.example/é,"a"/a-path-that-is-long-enough`, i))
	}
	return urls
}

func (s subject) file(t *testing.T, urls []string) []byte {
	return s.kind.Codec.Append(nil, s.make(t, urls))
}

func (s subject) open(t *testing.T, data []byte) (table.Reader, error) {
	return s.kind.Open(t.Context(), storage.New(storage.Options{Fault: s.fault}), Stored(t, data), nil)
}

func (s subject) copy(t *testing.T, urls []string, keep func(row int) bool) *Copied {
	reader := Must(s.open(t, s.file(t, urls)))
	if s.noColumns {
		reader = unextended{reader}
	}
	return Must(Copy(t.Context(), reader, []string{"url"}, false, keep))
}

// A scan is one column of a file, read without outputs.
type scan struct {
	values []string
	places []int64
	stated int64 // what the reader gave as its count of rows
}

// scan takes all the batches before it commits any, as the contract allows.
func (s subject) scan(t *testing.T, data []byte, column string) (*scan, error) {
	reader, err := s.open(t, data)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if err := reader.Start(table.Plan{Columns: []string{column}}); err != nil {
		return nil, err
	}

	var batches []table.Batch
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch)
	}

	result := &scan{stated: reader.Rows()}
	for _, batch := range batches {
		if err := result.add(t, batch); err != nil {
			return nil, err
		}
	}
	return result, reader.Finish()
}

func (s *scan) add(t *testing.T, batch table.Batch) error {
	defer batch.Release()
	if err := batch.Load(t.Context()); err != nil {
		return err
	}
	columns := make([]table.Column, 1)
	rows, err := batch.Decode(columns)
	if err != nil {
		return err
	}
	for row := range rows {
		s.values = append(s.values, strings.Clone(columns[0].String(row)))
		s.places = append(s.places, batch.Place(row))
	}
	return batch.Commit()
}

func (s subject) column(t *testing.T, data *bytes.Buffer, name string) []string {
	return Must(s.scan(t, data.Bytes(), name)).values
}

func (s subject) readsEveryRow(t *testing.T) {
	urls := s.manyURLs(t)
	data := s.file(t, urls)
	reader := Must(s.open(t, data))
	defer reader.Close()
	Equal(t, "url is a column", slices.Contains(reader.Columns(), "url"), true)

	got := Must(s.scan(t, data, "url"))
	Equal(t, "URLs", got.values, urls)
	Equal(t, "the count is right or unknown", got.stated == int64(len(urls)) || got.stated == -1, true)
	Equal(t, "the first place", got.places[0], s.firstPlace)
	Equal(t, "places rise", slices.IsSorted(got.places), true)
	Equal(t, "distinct places", len(slices.Compact(got.places)), len(urls))
}

func (s subject) readsNoRows(t *testing.T) {
	Equal(t, "URLs", Must(s.scan(t, s.file(t, nil), "url")).values, nil)
}

func (s subject) failsOnMissingFile(t *testing.T) {
	file := Stored(t, s.file(t, someURLs(3)))
	file.Name += ".gone"
	reader, err := s.kind.Open(t.Context(), storage.New(storage.Options{}), file, nil)
	if err == nil {
		defer reader.Close()
		Check(t, reader.Start(table.Plan{Columns: []string{"url"}}))
		_, err = reader.Next()
	}
	Fails(t, err, file.Name)
}

// Each call to the store fails in turn. A reader that went round the store that it was given would make none.
func (s subject) reportsStoreFailures(t *testing.T) {
	data := s.file(t, someURLs(3))
	errLost := errors.New("the connection is lost")
	for failing := int64(1); ; failing++ {
		var calls atomic.Int64
		s.fault = func(string, string) error {
			if calls.Add(1) == failing {
				return errLost
			}
			return nil
		}

		_, err := s.scan(t, data, "url")
		if calls.Load() < failing {
			Check(t, err)
			Equal(t, "the store was used", calls.Load() > 0, true)
			return
		}
		Equal(t, fmt.Sprintf("%v is the failure of call %d", err, failing), errors.Is(err, errLost), true)
	}
}

// A cut must never pass for the end of the rows.
func (s subject) failsOnCutFile(t *testing.T) {
	if !s.showsItsEnd() {
		t.Skip("plain text has no end mark")
	}
	data := s.file(t, someURLs(3))
	for size := len(data) - 1; size > 0; size -= max(7, len(data)/200) {
		_, err := s.scan(t, data[:size], "url")
		if err == nil || errors.Is(err, io.EOF) {
			t.Fatalf("%d of %d bytes: the error is %v", size, len(data), err)
		}
	}
}

func (s subject) footerFollowsRows(t *testing.T) {
	footer := func(rows int) []byte {
		return Must(s.kind.Footer(t.Context(), storage.New(storage.Options{}), Stored(t, s.file(t, someURLs(rows)))))
	}
	Equal(t, "the same rows", footer(3), footer(3))
	Equal(t, "other rows have the same footer", bytes.Equal(footer(3), footer(4)), false)
}

func (s subject) partsAndExtends(t *testing.T) {
	urls := s.manyURLs(t)
	keep := func(row int) bool { return row%7 > 1 }
	var kept, dropped, numbers, texts []string
	for row, url := range urls {
		if keep(row) {
			kept = append(kept, url)
		} else {
			dropped = append(dropped, url)
		}
		numbers = append(numbers, strconv.Itoa(row))
		texts = append(texts, []string{"even", ""}[row%2])
	}

	copied := s.copy(t, urls, keep)
	Equal(t, "kept", s.column(t, &copied.Kept, "url"), kept)
	Equal(t, "dropped", s.column(t, &copied.Dropped, "url"), dropped)
	if s.noColumns {
		s.refusesColumns(t)
		return
	}
	Equal(t, "annotated", s.column(t, &copied.Annotated, "url"), urls)
	Equal(t, "added numbers", s.column(t, &copied.Annotated, "added_row"), numbers)
	Equal(t, "added text", s.column(t, &copied.Annotated, "added_text"), texts)
}

// The dropped URL sorts last, so that a copied statistic would give it away.
func (s subject) leavesNoTrace(t *testing.T) {
	urls := []string{"https://a.example/", "https://zqxjkv.example/", "https://b.example/"}
	copied := s.copy(t, urls, func(row int) bool { return row != 1 })
	kept := s.unpacked(copied.Kept.Bytes())
	Says(t, s.unpacked(copied.Dropped.Bytes()), "zqxjkv")
	Equal(t, "a trace is left", strings.Contains(kept, "zqxjkv"), false)

	// Nor may a length, a checksum or a packed copy of it be left.
	urls[1] = "https://zz.example/another/and/longer/path"
	other := s.copy(t, urls, func(row int) bool { return row != 1 })
	Equal(t, "kept, had the dropped row been another", s.unpacked(other.Kept.Bytes()), kept)
}

func (s subject) unpacked(data []byte) string {
	plain := s.kind.Codec.NewReader(bytes.NewReader(data))
	defer plain.Close()
	return string(Must(io.ReadAll(plain)))
}

func (s subject) keepsEveryByte(t *testing.T) {
	urls := someURLs(20)
	copied := s.copy(t, urls, func(int) bool { return true })
	Equal(t, "kept", s.unpacked(copied.Kept.Bytes()), string(s.make(t, urls)))
}

func (s subject) writesNoRows(t *testing.T) {
	copied := s.copy(t, someURLs(3), func(int) bool { return false })
	Equal(t, "kept", s.column(t, &copied.Kept, "url"), nil)
}

var errFull = errors.New("the disk is full")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func (s subject) reportsFailedWrite(t *testing.T) {
	reader := Must(s.open(t, s.file(t, someURLs(3))))
	defer reader.Close()
	err := keepAll(t, reader, fullDisk{})
	Equal(t, fmt.Sprintf("%v is the writer's error", err), errors.Is(err, errFull), true)
}

// keepAll copies a file of one batch.
func keepAll(t *testing.T, reader table.Reader, w io.Writer) error {
	if err := reader.Start(table.Plan{Columns: []string{"url"}, Outputs: []table.Output{{W: w}}}); err != nil {
		return err
	}
	batch := Must(reader.Next())
	defer batch.Release()
	Check(t, batch.Load(t.Context()))
	rows := Must(batch.Decode(make([]table.Column, 1)))
	Check(t, batch.Select(0, make([]bool, rows), false))
	if err := batch.Commit(); err != nil {
		return err
	}
	return reader.Finish()
}

func TestNewTablesReadBack(t *testing.T) {
	fields := []table.Field{{Name: "row", Type: table.Int64}, {Name: "url", Type: table.Text, Nullable: true}}
	urls := append(someURLs(3), "")
	for _, name := range writerNames() {
		create, ok := WriterFor(name)
		Equal(t, name+" has a writer", ok, true)
		var data bytes.Buffer
		w := create(&data, fields)
		for i, url := range urls {
			Check(t, w.Write([]string{strconv.Itoa(i - 1), url}, table.BlockBytes/2))
		}
		Check(t, w.Close())

		s := subject{kind: Detect(name)}
		Equal(t, name, s.column(t, &data, "url"), urls)
		Equal(t, name, s.column(t, &data, "row"), []string{"-1", "0", "1", "2"})
	}
}

func writerNames() []string {
	var names []string
	for _, format := range all {
		for ending := range format.Writers {
			names = append(names, "new"+ending)
			if format.Packing == table.PackedWhole {
				names = append(names, "new"+ending+".gz", "new"+ending+".zst")
			}
		}
	}
	return names
}
