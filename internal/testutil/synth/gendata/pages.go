package main

import (
	"context"
	"strconv"

	"github.com/robotsieve/robotsieve/internal/pagemeta"
	"github.com/robotsieve/robotsieve/internal/testutil/synth"
	"github.com/robotsieve/robotsieve/robotsindex"
)

// addPages gives an index a fetch of every URL, at its row's time. One in a hundred reserves its rights.
func addPages(ctx context.Context, index string, size synth.Size) error {
	var sources []robotsindex.Source
	for file := range size.Files {
		read := func(_ context.Context, in *robotsindex.Writer) error { return readPages(size, file, in) }
		sources = append(sources, robotsindex.Source{Name: "pages-" + strconv.Itoa(file), Read: read})
	}
	_, err := robotsindex.Add(ctx, index, sources, robotsindex.BuildOptions{Pages: true})
	return err
}

func readPages(size synth.Size, file int, in *robotsindex.Writer) error {
	reserves := (&pagemeta.Page{TDMHeader: pagemeta.Refuses}).Append(nil)
	chunk := in.NewChunk()
	rows := 0
	err := synth.EachURL(size, file, func(url string, at int64) error {
		page := robotsindex.PageRecord{URL: url, Time: at}
		if rows%100 == 0 {
			page.Says = reserves
		}
		rows++
		if err := chunk.AddPage(&page); err != nil || !chunk.Full() {
			return err
		}
		return in.Commit(chunk)
	})
	if err != nil {
		return err
	}
	return in.Commit(chunk)
}
