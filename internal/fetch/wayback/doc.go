// Package wayback gets captures from the Wayback Machine: their list from the CDX API, their bodies by raw replay.
//
// It is written from the service's documentation (internetarchive/wayback), and from what the client
// edgi-govdata-archiving/wayback records of its behaviour.
//
// # What is stored
//
// An origin is asked for when some of its rows have no capture, a stale one or a contested one. A file's captures are
// stored together with a note of the rows' times, or not at all:
//
//   - the last usable capture at or before the first of those rows, and the failures after it;
//   - every capture up to the last row, except one between two with the same answer that are at most 24 hours apart;
//   - the first usable capture after the last row;
//   - under latest or either, the newest usable one, unless the index has one from the 90 days before. This is asked
//     once in a calendar month.
//
// The search for a usable capture goes past a 401, a 403, a web page and a site file that does not parse, since a
// policy may count those as failures. It ends after 3 web pages, or 100 replays that came to nothing.
//
// # The list
//
// BASE/cdx/search/cdx?url=…&output=json lists an address's captures, perhaps gzipped. A page that ends with [] and
// [key] goes on under resumeKey. If the history is longer than a page, ranges round the rows are asked for, and widened
// as needed.
//
//   - The list ignores scheme, case and www, so one query serves twins. A line counts only for the origin and the exact
//     path in its field original.
//   - A revisit has no status, and takes that of the address's other lines with its digest. If they disagree, or there
//     is none, or the body is empty, it is replayed.
//   - A 4xx, a 5xx and an empty file are stored from their line alone.
//
// # The replay
//
// BASE/web/TIMESTAMPid_/URL gives the archived bytes. A body is replayed once for each digest, while the bodies of a
// fetch fit in 64 MiB. No request goes to any server but the base, or its proxy.
//
//   - An answer is the site's only if it has Memento-Datetime. That time, and the original in Link, must be the line's.
//   - A redirect without that header leads to the nearest capture, which may be weeks away or a twin's, and is never
//     stored in place of the one asked for. Up to two other captures with the same digest are tried.
//   - A capture that cannot be had is stored as a failed one. Later captures that repeat the file before it are left
//     out, so that they do not confirm it.
//   - A redirect to a twin is listed but never replayed. So a listed redirect that gets the archive's own 302 or 404 is
//     stored as one to the twin with the nearest capture.
//   - Any other redirect's target is read from the rewritten Location. Redirects less than a day apart count as the
//     same answer, so a change of target can be dated up to a day late.
//   - The body's SHA-1 must be the line's digest, before or after decompression, unless the body is over 2 MiB or the
//     archive may have decoded it. Content-Encoding may be wrong, so gzip is known by its bytes.
//
// # Failures and limits
//
// A 403 with X-Archive-Wayback-Runtime-Error means that the site is excluded, and it is not asked for again. After a
// 429 all requests wait for Retry-After, or 60 s. Five of those for one request, a wait of over an hour, or fifty
// failed files in a row stop the fetch. A transient error gets five tries, after waits of 2 to 16 s.
//
// All shards together send 24 queries a minute and 8 replays a second. A request has 2 minutes. A page of the list has
// at most 5,000 lines and 32 MiB, and a range 200 pages. A dry run guesses one query of 20 kB and three replays of 2 kB
// for each file.
package wayback
