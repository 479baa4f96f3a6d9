// Package crawl reads WARC and WET files as a table of pages, and writes their records again as they were stored.
//
// A scanner cuts the input into batches of whole records. Those that hold a page are the rows. The others, such as
// requests, are companions: they wait in a queue until the rows around them are decided, and then follow their page.
// A companion without a page near it is a row too. A row that was made from a page, such as its text or a screenshot,
// takes that page's address, time and signals from an index of the file, and so gets the same verdict.
//
// # Columns
//
// url, date, record_id, record_type, refers_to, content_type, content_length, payload_type, language, payload_digest,
// ip_address and truncated are fields of the WARC header. Any other field of the first row's header is a column under
// its own name, and block is the record's content as stored.
//
// # Copies of a page
//
// A copy's page is the record that WARC-Refers-To or WARC-Concurrent-To ties it to, or else the fetch of the same
// address that is nearest in time. The address may be inside the target, as in urn:text:https://a.example/. A resource
// with a plain web address may be a page itself, so it takes only a fetch within a day. A copy with a web address of
// its own is judged by both, and a revisit by its own time. For this a WARC file with any row other than a response is
// read twice, and memory holds the address and signals of each page.
//
// # Companions
//
// A companion belongs to the rows that those two fields tie it to, or else to those of the same target and date, or
// else of the same target. It looks about 32 MiB ahead and 20,000 rows back, and is kept if it belongs to a kept row
// and to no dropped one. With neither a row nor a web address it goes to dropped, and no count includes it. warcinfo
// goes to both outputs. The log and arguments of wget or wpull name every page, and are never kept. A continuation
// follows its first segment, and fails the file without one.
//
// # Bytes and limits
//
// A gzip member that holds exactly one record is copied as it is. With gzip and zstd any other record is compressed on
// its own. A damaged file fails even under --skip-bad, because nothing says whose bytes follow the damage. A cut
// exactly between two records cannot be seen. A record's content may have 256 MiB, and its header 1 MiB.
package crawl
