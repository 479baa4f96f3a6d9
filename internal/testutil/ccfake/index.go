package ccfake

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/weburl"
)

// A row has the columns in Common Crawl's order, with some that a fetch has no use for.
type row struct {
	Key       string `parquet:"url_surtkey"`
	URL       string `parquet:"url"`
	Host      string `parquet:"url_host_name,optional"`
	Domain    string `parquet:"url_host_registered_domain,optional"`
	Path      string `parquet:"url_path,optional,dict"`
	Time      int64  `parquet:"fetch_time,timestamp(millisecond)"`
	Status    int16  `parquet:"fetch_status,dict"`
	Redirect  string `parquet:"fetch_redirect,optional"`
	Digest    string `parquet:"content_digest,optional"`
	Type      string `parquet:"content_mime_type,optional,dict"`
	Truncated string `parquet:"content_truncated,optional,dict"`
	File      string `parquet:"warc_filename,dict"`
	Offset    int32  `parquet:"warc_record_offset"`
	Length    int32  `parquet:"warc_record_length"`
}

type oldRow struct {
	Key    string           `parquet:"url_surtkey"`
	URL    string           `parquet:"url"`
	Host   string           `parquet:"url_host_name,optional"`
	Time   deprecated.Int96 `parquet:"fetch_time"`
	Status int16            `parquet:"fetch_status,dict"`
	Digest string           `parquet:"content_digest,optional"`
	File   string           `parquet:"warc_filename,dict"`
	Offset int32            `parquet:"warc_record_offset"`
	Length int32            `parquet:"warc_record_length"`
}

var leadingWWW = regexp.MustCompile(`^(www\d*\.)+`)

func newRow(c *Capture, file string, offset int) row {
	r := row{
		Key:       c.URL,
		URL:       c.URL,
		Time:      c.Time.UnixMilli(),
		Status:    int16(c.Status),
		Redirect:  c.Location,
		Type:      "text/plain",
		Truncated: c.Truncated,
		File:      file,
		Offset:    int32(offset),
		Length:    int32(len(c.member)),
	}
	if !c.Revisit {
		r.Digest = c.digest
	}
	origin, path, ok := weburl.Split(c.URL)
	if !ok {
		return r
	}

	r.Host = weburl.Host(origin)
	r.Domain, _ = weburl.Domains(r.Host)
	r.Path = cmp.Or(path, "/")
	labels := strings.Split(leadingWWW.ReplaceAllString(r.Host, ""), ".")
	slices.Reverse(labels)
	_, port, _ := strings.Cut(origin, "//"+r.Host)
	r.Key = strings.Join(labels, ",") + port + ")" + strings.ToLower(r.Path)
	return r
}

func (r *row) old() oldRow {
	const dayMillis, unixDay = 86_400_000, 2440588
	nanoseconds := r.Time % dayMillis * 1e6
	return oldRow{
		Key:    r.Key,
		URL:    r.URL,
		Host:   r.Host,
		Time:   deprecated.Int96{uint32(nanoseconds), uint32(nanoseconds >> 32), uint32(r.Time/dayMillis + unixDay)},
		Status: r.Status,
		Digest: r.Digest,
		File:   r.File,
		Offset: r.Offset,
		Length: r.Length,
	}
}

// writeIndex numbers the files against the order of their keys, and lets neighbours overlap.
func (c *Crawl) writeIndex(files Files, rows []row) {
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.Key, b.Key) })
	parts := make([][]row, c.IndexFiles)
	for i, r := range rows {
		place := min(i+i%2*c.GroupRows/2, len(rows)-1)
		part := c.IndexFiles - 1 - place*c.IndexFiles/len(rows)
		parts[part] = append(parts[part], r)
	}

	// The other subsets are listed but not there, so that asking for them fails.
	folder := "cc-index/table/cc-main/warc/crawl=" + c.ID + "/"
	paths := []string{
		folder + "_SUCCESS",
		folder + "subset=crawldiagnostics/part-00000.c000.gz.parquet",
		folder + "subset=robotstxt/",
		folder + "subset=robotstxt/_SUCCESS",
	}
	for i, part := range parts {
		path := fmt.Sprintf("%ssubset=robotstxt/part-%05d.c000.gz.parquet", folder, i)
		files[path] = c.encode(part)
		paths = append(paths, path)
	}
	paths = append(paths, folder+"subset=warc/part-00000.c000.gz.parquet")

	var packer packer
	files["crawl-data/"+c.ID+"/cc-index-table.paths.gz"] = packer.pack(strings.Join(paths, "\n") + "\n")
}

func (c *Crawl) encode(rows []row) []byte {
	var codec compress.Codec = &parquet.Gzip
	if c.ID >= "CC-MAIN-2026-30" {
		codec = &parquet.Zstd
	}
	options := []parquet.WriterOption{
		parquet.Compression(codec),
		parquet.MaxRowsPerRowGroup(int64(c.GroupRows)),
		parquet.DataPageVersion(1),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
	}
	if !c.Old {
		return write(rows, options)
	}

	var old []oldRow
	for i := range rows {
		old = append(old, rows[i].old())
	}
	return write(old, options)
}

func write[T row | oldRow](rows []T, options []parquet.WriterOption) []byte {
	var file bytes.Buffer
	writer := parquet.NewGenericWriter[T](&file, options...)
	testutil.Must(writer.Write(rows))
	must(writer.Close())
	return file.Bytes()
}
