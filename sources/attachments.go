package sources

// This file tells the pictures and documents that belong to rows from those that only lie in the same repository.

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/robotsieve/robotsieve/internal/dataset"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/storage"
)

// maxProbedFolders bounds the reading that a repository's logo costs.
const maxProbedFolders = 8

// fileColumn matches the names of the columns that are searched for the names of files.
var fileColumn = regexp.MustCompile(
	`(?i)file|path|name|image|img|pic|photo|figure|thumb|screenshot|frame|media|pdf|doc|src|key|id$`)

// refuseAttachments fails if rows name some of the companions, which the outputs would then lack.
// It reads the first rows of one data file in each of the first folders.
func refuseAttachments(ctx context.Context, store *storage.Store, data, companions []dataset.File) error {
	if len(companions) == 0 {
		return nil
	}
	byName := map[string]string{}
	var endings []string
	for _, f := range filesOf(store, companions) {
		endings = append(endings, path.Ext(f.Rel))
		byName[path.Base(f.Rel)] = f.Rel
		byName[path.Base(f.Stem)] = f.Rel
	}

	probed := map[string]bool{}
	// A logo and a script are not worth any download.
	onlyMetadata := storage.TraitsOf(data[0].Name).Remote && len(repeated(endings)) == 0
	for _, f := range filesOf(store, data) {
		folder := path.Dir(f.Rel)
		isMetadata := path.Base(f.Stem) == "metadata" // as the library's image and PDF folders have it
		isSample := !onlyMetadata && !probed[folder] && len(probed) < maxProbedFolders
		if !f.kind.IsCorpus() || !isMetadata && !isSample {
			continue
		}
		probed[folder] = true

		column, attachment, err := findAttachment(ctx, &f, byName)
		if err := onlyStorageError(err); err != nil {
			return err
		}
		if attachment != "" {
			return fmt.Errorf("the column %q of %s names files beside it, such as %s, which the outputs would lack: "+
				"pack the rows and their files into Parquet or WebDataset shards, "+
				"or filter the rows alone with a glob in quotes", column, storage.Public(f.Name), attachment)
		}
	}
	return nil
}

// findAttachment returns a column whose first rows name a companion, and that companion's Rel.
func findAttachment(ctx context.Context, f *File, byName map[string]string) (column, rel string, err error) {
	reader, err := f.open(ctx, urlNames...)
	if err != nil {
		return "", "", err
	}
	columns := storedColumns(reader)
	reader.Close()

	for _, column := range columns {
		if !fileColumn.MatchString(column) {
			continue
		}
		values, err := firstValues(ctx, f, column)
		if err := onlyStorageError(err); err != nil {
			return "", "", err
		}
		if rel := namedCompanion(values, byName); rel != "" {
			return column, rel, nil
		}
	}
	return "", "", nil
}

// namedCompanion asks for two matches of names without an ending, since an id may equal a figure's name by chance.
func namedCompanion(values []string, byName map[string]string) string {
	var byStem string
	for _, value := range values {
		base := path.Base(strings.ReplaceAll(value, `\`, "/"))
		rel := byName[base]
		if rel == "" || isWebURL(value) {
			continue
		}
		if base == path.Base(rel) || byStem != "" && byStem != rel {
			return rel
		}
		byStem = rel
	}
	return ""
}

// firstValues returns those of a column in the file's first batch.
func firstValues(ctx context.Context, f *File, column string) (values []string, err error) {
	reader, err := f.open(ctx, urlNames...)
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	probe := selection{Plan: table.Plan{Reject: ignoreBadLine}}
	place := probe.addStored(column, []string{column}, true)
	if err := reader.Start(probe.Plan); err != nil {
		return nil, err
	}
	batches := batchLoop{reader: reader}
	defer batches.release()
	var first decoded
	more, err := batches.decodeNext(ctx, func(batch table.Batch) (int, error) { return probe.decode(batch, &first) })
	if err != nil || !more {
		return nil, err
	}

	for _, value := range first.columns[place].Text {
		values = append(values, strings.Clone(value))
	}
	return values, nil
}
