// Package integration tests the built binary with other programs: an S3
// server, Spark, pyarrow, DuckDB and Chromium. Its tests need the build tag
// integration, and each skips if its program is not on PATH, unless CI is set.
package integration
