// Package pq reads, filters and extends Parquet files page by page. Only the
// columns that are asked for become values. The others are copied as
// compressed bytes where they lose no row, and otherwise have their gaps closed.
//
// A page that loses a row is decompressed once, to find where its values start. A snappy page of long plain values is
// then spliced (see package splice), unless that would leave it over 3% larger than its kept bytes were in the input.
// With web text that happens once about an eighth of the rows go. Any other page is compressed anew.
//
// With small row groups, common writers put the whole text column in the dictionary page. Dropping a row's index would
// leave its text in the file. So the dictionary is pruned, and a chunk is copied only if its rows use every entry.
//
// Every encoding is first brought to plain values or dictionary indices, which leaves one path for all files. The
// metadata is kept as raw Thrift fields, because generated structs drop the fields that they do not know.
//
// # What an output keeps
//
//   - Each column's codec, but LZ4 becomes LZ4_RAW: writers framed the older one in three ways, and none suits every
//     reader.
//   - created_by, unless it is fastparquet's, which assumes its own page layout in any file that bears its name.
//   - Statistics where a chunk loses no row. Otherwise they are made again or left out, as page indexes, bloom filters
//     and GeoParquet's bbox always are.
//   - The ids of a pandas RangeIndex that has a name, or another start or step than 0 and 1. They become a last column.
//   - One dictionary for each category column, in the input's order, less the values that no row uses. If the row
//     groups' dictionaries together exceed twice the largest plus 256 KiB, each keeps its own.
//
// # Values
//
// A time is read to the second, and one without a zone as UTC. A number is its digits, NaN is a null, and a map is JSON
// text. A time of day is never a row's time. The verdict and report files hold 64-bit numbers as DELTA_BINARY_PACKED.
// Columns that are added to an input use only plain and dictionary pages.
//
// # Damage and limits
//
// A file fails if its footer, row groups and pages disagree on the number of rows, but for a total of 0, which early
// writers left. Pages that are only copied are checked against their headers and checksums. A schema may nest 200 deep.
// A few bytes can expand to gigabytes, so a file is refused if it passes both a fixed limit and one for each of its
// bytes:
//
//	decoded pages needed at once   128 MiB   16 bytes
//	all pages read, expanded       4 GiB     1,000 bytes
//	rows                           2^25      200
//	values in all columns          2^30      2,000
//
// # What is not parquet-go's
//
// The headers of runs and blocks are read here, because the library's decoders size their output by the data and not by
// the page's header, and its delta decoder takes cut data for whole. Its codecs' Decode takes no limit either. Its
// writer cannot put new chunks beside copied ones.
package pq
