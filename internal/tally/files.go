package tally

import "github.com/robotsieve/robotsieve/storage"

// Input is a file of the corpus.
type Input struct {
	// Path is the name that its outputs take, and Source where it was read from.
	Path        string `json:"path"`
	Source      string `json:"source"`
	Size        int64  `json:"size"`
	Fingerprint string `json:"fingerprint"`
	// Contents is a hash of the file's bytes, or of its rows' URLs and times if the run did not have all the bytes.
	Contents string `json:"contents,omitempty"`
	Columns
	Rows Rows `json:"rows"`
}

// Columns are those of an input that were read.
type Columns struct {
	URL    string `json:"url_column,omitempty"`
	Time   string `json:"time_column,omitempty"`
	Crawl  string `json:"crawl_column,omitempty"`
	Tokens string `json:"tokens_column,omitempty"`
}

// Output is a file that a run wrote.
type Output struct {
	Path string `json:"path"` // below the run's folder
	// Rows is absent for the files of the report.
	Rows *int64 `json:"rows,omitempty"`
	storage.Sum
}
