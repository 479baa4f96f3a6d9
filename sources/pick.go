package sources

// This file reads chosen rows of a corpus file without the rest, where its format allows that.

import (
	"context"
	"errors"

	"github.com/robotsieve/robotsieve/internal/format/table"
)

// CanPick reports whether Rows is known, and Pick can read some of them without the others.
func (c *Corpus) CanPick() bool {
	_, grouped := c.Reader.(table.Grouped)
	return grouped
}

// CostOfRows is about how many bytes are read to get so many rows from random places in the file.
func CostOfRows(ctx context.Context, file *File, request Request, rows int) (int64, error) {
	c, err := Open(ctx, file, request)
	if err != nil {
		return 0, err
	}
	defer c.Close()

	grouped, ok := c.Reader.(table.Grouped)
	if !ok {
		return file.Size, nil
	}
	if err := c.StartReading(); err != nil {
		return 0, err
	}
	return grouped.CostOfRows(rows), nil
}

// Pick calls visit for each of the rows, which count from 0 and are in order, with its batch and its place there.
// The file is one for which CanPick is true.
func Pick(ctx context.Context, file *File, request Request, rows []int64, visit func(p *Pages, row int)) error {
	c, err := Open(ctx, file, request)
	if err != nil {
		return err
	}
	defer c.Close()

	err = c.pick(ctx, rows, visit)
	if _, unusable := errors.AsType[unusableError](err); unusable {
		return findUsableRow(ctx, file, request)
	}
	return err
}

func (c *Corpus) pick(ctx context.Context, rows []int64, visit func(p *Pages, row int)) error {
	grouped, ok := c.Reader.(table.Grouped)
	if !ok {
		return errors.New("the format has no row groups to pick from")
	}
	if err := c.StartReading(); err != nil {
		return err
	}
	grouped.Narrow(rows)

	var pages Pages
	_, err := EachBatch(ctx, c.Reader, nil, func(stored table.Batch) BatchTask {
		work := func(context.Context) (int, error) {
			if err := c.Decode(stored, &pages); err != nil {
				return 0, err
			}
			for row := 0; row < len(pages.Times) && len(rows) > 0; row++ {
				if stored.Place(row)-1 == rows[0] {
					visit(&pages, row)
					rows = rows[1:]
				}
			}
			return len(pages.Times), nil
		}
		return BatchTask{Work: work, Commit: stored.Commit}
	})
	if err != nil {
		return err
	}
	if len(rows) > 0 {
		return errors.New("the file has lost rows since it was opened: try again")
	}
	return c.checkUsable()
}

// findUsableRow fails as a run does, for a file in which no row can be judged.
func findUsableRow(ctx context.Context, file *File, request Request) error {
	c, err := Open(ctx, file, request)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Scan(ctx, func(*Pages) (bool, error) { return c.checkUsable() != nil, nil })
}
