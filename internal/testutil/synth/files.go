package synth

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/robotsieve/robotsieve/internal/testutil"
)

// Folder writes texts, by their paths, into a temporary folder, and returns its name.
func Folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for rel, text := range files {
		testutil.Write(t, dir, rel, text)
	}
	return dir
}

// ParquetOf returns the bytes of a Parquet file with these rows.
func ParquetOf[Row any](rows ...Row) string {
	var file bytes.Buffer
	testutil.Must(0, parquet.Write(&file, rows))
	return file.String()
}
