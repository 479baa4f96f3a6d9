// Package rundir owns the folder that a run, or filter apply, writes: its job record, lock, checkpoints and manifest.
//
// Both commands follow one protocol:
//
//  1. CheckDestination refuses a folder that overlaps an input or lies in another run's.
//  2. Dir.Lock keeps other jobs out.
//  3. Dir.CheckOwned refuses files that the recorded job cannot have written.
//  4. The job is recorded before any output, so every file is named by a record that is there.
//  5. An input's checkpoint is written after its outputs. Dir.Validate says whether it still holds.
//  6. The manifest is written last, and removed before any output changes.
//
// formats.go knows how the folders of earlier releases differ.
//
// # When an input is the same
//
// The first line that applies decides:
//
//   - Another size, other bytes in the first or last 64 KiB or the Parquet footer, or another ETag at the same address:
//     changed.
//   - The same ETag, which for a web server counts only at the same address: the same.
//   - The same size, modification time, status change time and inode: the same.
//   - Otherwise it is read, and held against the manifest's hash of its contents.
//
// A run takes that hash while it reads, and fetches nothing more for it. Of a local file it is the XXH3 of all bytes.
// Of a remote file, or a large Parquet file whose rows the job does not copy, it covers each row's URLs and time. That
// serves diff, site and verify, but a run reads such a copy again, since other columns may differ.
package rundir
