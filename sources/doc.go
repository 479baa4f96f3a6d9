// Package sources finds and reads what users bring: the files of a corpus, and
// the files of robots.txt captures. It chooses the columns of a file, and has the loop over its batches.
// Its API may change in any release.
//
// # Names of outputs
//
// If two files would share a name, every output of the job keeps its path below the deepest folder that holds all the
// files. A host or a bucket counts as a folder, and addresses that differ only in their query get a folder query-HASH.
// A file that is given twice is an error, also by way of a link.
//
// # Columns
//
//   - The output of dolma warc is known by metadata.url, metadata.warc_url, metadata.warc_date and created. Its URL is
//     metadata.warc_url, since the other has no scheme.
//   - A string may hold several URLs: a list as JSON, pandas, NumPy, DuckDB or PostgreSQL prints it, or URLs parted by
//     white space, commas, semicolons or bars. A URL inside another, as in a query or an archived copy, is not split
//     off.
//   - Of partition keys, a column in the file wins, and of two equal keys the deeper. Escapes are decoded, and
//     __HIVE_DEFAULT_PARTITION__ is a null. A key such as date gives the time only if nothing else does, or if it is
//     named.
//   - A carried column keeps its Parquet type bit for bit. From Arrow, a dictionary becomes its plain type, a zone UTC
//     and seconds milliseconds. From formats without types it is text. Lists and whole structs are refused.
//
// # Times from crawls
//
// The crawl's name is looked for in the columns dump, snapshot and snapshot_id, in OBELICS's warc_filename, and then in
// the path. For a crawl that the built-in list lacks, the time is the end of the week in its name plus 14 days. That
// errs late, so as to miss no opt-out: no listed crawl since 2015 ended more than 10 days after its week. A name
// without CC-MAIN- counts only where it can be nothing else: 2023-06 also reads as a month, so it counts only in
// snapshot_id or as the folder of RedPajama's shards.
//
// # Captures
//
// In a snapshot table an error page or a mangled body would read as a file without rules, and withdraw an opt-out. So a
// table is refused if it has a column that may be a status under an unknown name, or bodies that are not the file's
// text. Before November 2019 Common Crawl took WARC-Date from the web server's clock, so such a time is clamped to the
// window in the file's name, or to the dates of its crawl.
//
// A new kind of file that holds captures is a captureKind, as in warc.go, and a line in captureKinds.
package sources
