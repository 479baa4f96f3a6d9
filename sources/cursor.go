package sources

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// Cursor reads some columns of a file as text, one row at a time. Bad lines are passed over.
type Cursor struct {
	// Row counts from 0.
	Row int64

	batches   batchLoop
	nextBatch func() (more bool, err error)
	selection selection
	urls      []int // the places of the URL columns
	decoded
	at, n int
}

// NewCursor takes the columns' exact names.
func NewCursor(ctx context.Context, file *File, columns ...string) (*Cursor, error) {
	return NewURLCursor(ctx, file, nil, columns...)
}

// NewURLCursor also reads URL columns, as a Layout names them. For Text they come after the other columns, and
// each gives its first URL. An empty name stands for the usual names, as it does in a Layout.
func NewURLCursor(ctx context.Context, file *File, urlColumns []string, columns ...string) (*Cursor, error) {
	header := headerNames(slices.Concat(columns, urlColumns)...)
	reader, err := file.open(ctx, header...)
	if err != nil {
		return nil, err
	}
	c := cursorOn(ctx, reader, 0)
	l := locator{file: file, reader: reader, keys: file.constants(), header: header}
	if err := c.start(ctx, &l, urlColumns, columns); err != nil {
		reader.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cursor) start(ctx context.Context, l *locator, urlColumns, columns []string) error {
	c.selection.Reject = ignoreBadLine
	if l.reader.Rows() == 0 && len(l.reader.Columns()) == 0 {
		return l.reader.Start(c.selection.Plan)
	}
	for place, column := range slices.Concat(columns, urlColumns) {
		isURL := place >= len(columns)
		names := []string{column}
		if isURL && column == "" {
			names, _ = usualNames(l.reader.Columns())
			column = cmp.Or(findColumn(l.reader.Columns(), names...), findColumn(listsOf(l.reader), names...), names[0])
		}
		key, err := l.keyInstead(ctx, names)
		if err != nil {
			return err
		}
		if isURL {
			c.urls = append(c.urls, place)
		}
		switch {
		case key != "":
			c.selection.addConstant(l.keys[key])
		case isURL:
			c.selection.add(l.reader, column, names, true)
			c.selection.addAlternates(l.reader, place, names)
		default:
			c.selection.addStored(column, names, false)
		}
	}
	return l.reader.Start(c.selection.Plan)
}

// cursorOn takes a reader that is started with so many columns.
func cursorOn(ctx context.Context, reader table.Reader, columns int) *Cursor {
	c := &Cursor{Row: -1, batches: batchLoop{reader: reader}}
	for range columns {
		c.selection.addStored("", nil, false)
	}
	c.nextBatch = func() (bool, error) { return c.batches.decodeNext(ctx, c.decode) }
	return c
}

// Next moves to the next row, or returns io.EOF. It fails at the end of a file that gives
// another number of rows than it states.
func (c *Cursor) Next() error {
	c.at++
	for c.at >= c.n {
		c.at = 0
		c.n = 0
		more, err := c.nextBatch()
		if err != nil {
			return err
		}
		if !more {
			return io.EOF
		}
	}
	c.Row++
	return nil
}

func (c *Cursor) decode(batch table.Batch) (rows int, err error) {
	rows, err = c.selection.decode(batch, &c.decoded)
	if err == nil {
		c.n = rows
	}
	return rows, err
}

// Text returns a column's value in this row, which holds until Next. A null is empty.
func (c *Cursor) Text(column int) string {
	if len(c.urls) > 0 && column >= c.urls[0] {
		return firstOrBlank(c.columns[column].Texts(c.at))
	}
	return c.columns[column].String(c.at)
}

// Int returns a column's value in this row, unless that is no whole number.
func (c *Cursor) Int(column int) (n int64, ok bool) {
	values := &c.columns[column]
	if values.Type == table.Int64 {
		return values.Ints[c.at], !values.IsNull(c.at)
	}
	n, err := strconv.ParseInt(values.String(c.at), 10, 64)
	return n, err == nil
}

// URLs returns all that the URL columns have in this row, less what is blank. They hold until Next.
func (c *Cursor) URLs() (urls []string) {
	for _, place := range c.urls {
		urls = appendURLs(urls, &c.columns[place], c.at)
	}
	return urls
}

// Close releases the file.
func (c *Cursor) Close() { c.batches.reader.Close() }

// Column finds a column by its name, below a page's metadata or among the partition keys.
// It returns "" if there is none.
func (f *File) Column(ctx context.Context, name string, known ...string) (string, error) {
	reader, err := f.open(ctx, append(outerNames(known...), known...)...)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	return cmp.Or(findColumn(reader.Columns(), nestedNames(name)...), f.constants().find(name)), nil
}

// Readable returns those of the names that a Cursor can read. Where rows have their own keys, that is all of them.
func (f *File) Readable(ctx context.Context, names []string) ([]string, error) {
	reader, err := f.open(ctx, names...)
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	if _, keyed := reader.(table.Keyed); keyed {
		return names, nil
	}
	absent := func(name string) bool { return !slices.Contains(reader.Columns(), name) }
	return slices.DeleteFunc(slices.Clone(names), absent), nil
}
