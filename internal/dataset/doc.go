// Package dataset tells which files of a folder are data. Reading any other would bring back deleted rows,
// or count rows twice, and skipping one would lose rows. So where a file could be either, it is refused.
//
// It knows Delta tables, other tables with a log, the commit marks of Databricks, Hugging Face's repositories
// and saved datasets, the shards of img2dataset and WebDataset, and what tools leave beside their output.
//
// Passed over are:
//
//   - READMEs, licences, .crc and .lock files, and names such as _SUCCESS;
//   - the folders of unfinished writes, such as _temporary/, and the dot folders of known tools;
//   - dataset_info.json, a state.json with no URL in it, and a JSON index of the shards;
//   - the N_stats.json and N.parquet that img2dataset writes beside N.tar;
//   - in a Hugging Face dataset, code, pictures and notes, and in a saved one whatever its state.json does not list.
//
// Refused are a file of an unknown format, a dot file that may hold data, a file that was never committed or has been
// replaced, a name that is not UTF-8, and a dataset whose rows name pictures beside them. That check reads the first
// rows of each metadata file, and of one data file in each of the first eight folders. A table is not recognised if its
// log cannot be listed, and the files of a --files-from list are not checked.
package dataset
