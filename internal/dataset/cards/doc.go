// Package cards carries over the files that make a folder a Hugging Face dataset: the card in README.md, and
// the JSON files of save_to_disk. Load reduces them to what holds for any selection of the rows, and Fit makes
// of that the files for one folder of outputs. The formats are those that the datasets library reads.
//
//   - README.md keeps its configs, features, licence, languages, tags and terms of access. Counts and sizes go, and so
//     do the prose and other keys, which may quote a dropped row. A licence file beside it is copied. Loading scripts
//     are not.
//   - In annotated the features gain the verdict columns. Where the input states none, they are inferred from its first
//     rows, since the library would take a verdict column that starts with nulls for the null type. That is not
//     possible for a config with reading options, or for tar members of a rare type.
//   - load_dataset fails on most files without rows, so the card names the other files, and leaves out an empty split.
//   - The library finds cached rows by a folder's last name and its card. So each config gets a description with a hash
//     of the files, and _fingerprint is such a hash too.
//
// Cards are found in or below a named folder, and at the fixed start of a glob. One that cannot be parsed, or expands
// past 16 MiB or 100 levels, is refused. What is carried over is part of the job.
package cards
