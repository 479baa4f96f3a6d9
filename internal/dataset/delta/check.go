package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/robotsieve/robotsieve/storage"
)

// The versions from which a protocol lists its features by name.
const (
	namedReaderFeatures = 3
	namedWriterFeatures = 7
)

// readableFeatures may be in a protocol. The first two are refused where they are in use.
var readableFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType",
}

const rewriteAdvice = "write its rows to a new table without that, or to plain Parquet files"

// check refuses a table whose rows are not just those of its live files, as they stand.
func (t *Table) check() error {
	if t.Protocol == nil || t.Metadata == nil {
		return errors.New("its log lacks the protocol or the metadata: copy or restore the table again")
	}
	if err := t.Protocol.check(); err != nil {
		return err
	}
	if err := t.Metadata.check(); err != nil {
		return err
	}

	for _, f := range t.Files {
		if f.DeletionVector != nil {
			return fmt.Errorf("it uses deletion vectors, which are not supported (one deletes rows of %q): "+
				"run REORG TABLE ... APPLY (PURGE) on it first", f.Path)
		}
		if !isBelow(f.Path) {
			return fmt.Errorf("it names the file %q by an absolute or outside path, as a shallow clone does, "+
				"which is not supported: %s", f.Path, rewriteAdvice)
		}
	}
	return nil
}

func (p *Protocol) check() error {
	if p.MinReaderVersion < 1 || p.MinReaderVersion > namedReaderFeatures {
		return fmt.Errorf("it needs reader version %d, and 1 to %d are supported: %s",
			p.MinReaderVersion, namedReaderFeatures, rewriteAdvice)
	}
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(readableFeatures, feature) {
			return fmt.Errorf("it needs the reader feature %q, which is not supported: %s", feature, rewriteAdvice)
		}
	}
	return nil
}

func (m *Metadata) check() error {
	mode := m.Configuration["delta.columnMapping.mode"]
	if mode != "" && !strings.EqualFold(mode, "none") {
		return fmt.Errorf("it uses column mapping (mode %q), which is not supported: %s", mode, rewriteAdvice)
	}
	if m.Format.Provider != "parquet" {
		return fmt.Errorf("its files have the format %q, which is not supported: %s", m.Format.Provider, rewriteAdvice)
	}
	return nil
}

// checkTotals holds the table against its writer's own count. Nothing else shows a commit that lost whole lines.
func (t *Table) checkTotals(ctx context.Context, store *storage.Store, checksum *storage.Info) error {
	if checksum == nil {
		return nil
	}
	stream := store.Open(ctx, *checksum)
	defer stream.Close()

	var want struct{ NumFiles, TableSizeBytes int64 }
	if err := json.NewDecoder(stream).Decode(&want); err != nil {
		return damaged(*checksum, err)
	}

	var size int64
	for _, f := range t.Files {
		size += f.Size
	}
	if want.NumFiles != int64(len(t.Files)) || want.TableSizeBytes != size {
		return damaged(*checksum, fmt.Errorf("it counts %d files of %d bytes, and the commits give %d of %d",
			want.NumFiles, want.TableSizeBytes, len(t.Files), size))
	}
	return nil
}
