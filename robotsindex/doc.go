// Package robotsindex builds, opens and searches an index of robots.txt captures, in a local folder or below an s3://
// prefix. Open is stable. The other names may change in any release.
//
//	index.json                     the manifest: layers, with the size and SHA-256 of each file; the crawls that
//	                               were added whole; the names in asked/, for readers that cannot list it
//	layers/NAME/00000.seg …        the segments of one layer (format.go)
//	layers/NAME/sources.json.zst   the sources that it came from
//	asked/                         the questions that a fetch has settled, as sorted hashes of 16 bytes
//	pending/                       shards that wait for index merge
//	.staging/                      sources already read by an unfinished build, and a fetch's journal
//
// No file ever changes except the manifest, which is written last and replaced in one step, only if it is still the one
// that the writer read. So a reader sees all of a layer or none of it.
//
// A key is an origin (for its /robots.txt), any other URL (a possible target of a redirect), a payload digest (a
// possible original of a revisit), or @ and a URL (a page that says something). A layer has 2^n segments of at most
// about half a million captures, and the top n bits of a key's XXH3-128 pick one. Redirects and revisits are stored as
// they were fetched and resolved at lookup, so that a later layer can complete them.
//
// Each distinct body is stored once in a segment, as evidence. A run reads only an extract: the file with every line
// that decides nothing left blank. Line numbers stay right that way, and many sites share one. A body's crawl extract
// has all its groups. Its signals extract lacks the rules of *, and for most sites is empty.
//
// Segments are memory-mapped, and each 16 KiB is checked when it is first read. So damage gives an error or lies in a
// part that is not read. It is never taken for a missing capture.
//
// The identity is a sum of the hashes of the captures and pages, so it depends on neither the order of the sources nor
// their names. Repeats are recognised by whole sources: one that overlaps an earlier source adds its captures again.
//
// An index has two version numbers, because a fix to the parser can change what a body means without moving a byte. The
// manifest's format is 3 if there are pages, or else 1. Each layer has its rules. Layers of every earlier format and
// rules stand beside new ones (older.go), and a newer number is refused.
package robotsindex
