// Package cc gets captures from Common Crawl. A fetch goes in rounds of three steps:
//
//  1. Look the wanted origins up in the columnar index of each crawl that they need (lookup.go).
//  2. Choose the index rows that can decide or confirm a row of the corpus (choose.go).
//  3. Read one record for each new body, the WARC file that settles the most rows first (queue.go, records.go).
//
// Step 2 goes by what the index rows promise. The next round sees what the records really held, settles the
// questions that are answered, and asks for what is still lacking. All that grows with the corpus is sorted on disk.
//
// # The index
//
// crawl-data/CRAWL/cc-index-table.paths.gz lists it, and only subset=robotstxt is used. Its files overlap, and their
// numbers do not follow key order, so every footer is read. Then comes the url column of each row group whose
// url_surtkey range may hold a wanted host, and eight more columns where a row is wanted. The key has no scheme and no
// leading www or wwwN. For a host whose key is in doubt, such as an IPv6 address, every row group is read. The same is
// repeated for the targets of redirects, for five hops.
//
// The crawls' dates come from collinfo.json, since a name is no guide to them. The public list is asked for at most
// once in 24 hours. If it does not come within 10 seconds, the fetch warns, and uses the cached or the built-in list,
// whichever ends later.
//
// # The records
//
//   - A 404, a redirect or an error needs no record: the index says all that counts.
//   - A body is read once for its digest. One that is empty, truncated, compressed or binary is not shared, since its
//     meaning rests on its own header.
//   - A twin's is read only if the origin has no capture, if max_age may expire it, or at latest if the twin's is over
//     90 days newer.
//   - Of an origin's many files in a crawl, those are read that are in effect from its first row to its last, and the
//     next if the last row has no fresh capture.
//   - A range costs as much of the request limit as a whole file. So over HTTPS a file gets one request, from its first
//     wanted record to its last. From S3 or a folder, records over 64 KiB apart are read apart.
//   - A record must be of the address that was asked for, and its body must have the index's SHA-1. Otherwise it is not
//     stored, and its rows count as failed unless another record has the digest.
//
// Another round follows a file that proves to be a failed capture, a shared record that proves unusable, and a revisit,
// which has no digest in the index. Before CC-MAIN-2019-47 the index has neither redirect targets nor truncation, so
// each hop takes a round and no body is shared.
//
// Under a budget, the crawls with the most rows are searched first, and after half of it no further crawl is begun
// until the records found so far are read. A damaged part of the index leaves its origins open, and they are not looked
// up in the crawl before: a failure is no lack. 100 failed requests in a row stop the fetch.
//
// Memory holds four sort buffers of 48 MiB, a hash for each host and each redirect in the crawl that is being searched,
// and a count for each WARC file. The rows found stay on disk until the fetch is complete.
//
// # Where the result can differ from an index of whole crawls
//
//   - A redirect's target, a revisit's original and the capture that a 304 repeats are looked for in the same crawl
//     only. Of the records with a revisit's digest, eight are read.
//   - A record's request is not read, so an answer to HEAD would pass for an empty file. Common Crawl asks with GET.
//   - A crawl that began after a row is not asked for that row, unless it is named. So a capture that confirms the row,
//     or that lookahead would take, may be missing.
//   - A shared body is taken as whole if the index does not mark its row as truncated.
//
// Common Crawl itself followed only one hop before CC-MAIN-2023-50, and is reported not to archive a target that is
// HTML since mid-2021. Such a redirect is a failed capture, however the crawl is read.
package cc
