// Package storage reads and writes named files on local disk, in S3 and, for
// reading, over HTTP and on the Hugging Face Hub. Reads are pinned to one version
// of a file, transient faults are retried, and a written file appears whole or not at all.
//
// [Options], [New] and [Store], as a value to give to a job, are stable. Everything else is exported for the
// other packages of this module, Store's methods too, and may change in any release.
//
// # Locks
//
// To lock a folder, a process writes a file of its own into a folder of locks, and then lists that. It holds the lock
// if no other job has a file there. It writes a heartbeat every 5 seconds, and checks that its file is still there
// before it publishes or removes anything. No clocks are compared. A folder that cannot be written is not locked. The
// check and the write are two requests, so a process that is frozen between them for over 30 seconds can still finish
// one write. A container with its own host name or TMPDIR counts as another machine.
//
// A file that is replaced is also sent with If-Match or If-None-Match. An ETag that is refused in quotes, as Ceph does,
// is sent again without them. Where a server ignores the headers, the lock keeps writers apart.
//
// # Retries
//
// A request gets ten attempts, and a read goes on from the last byte received. Retry-After is honoured up to five
// minutes, and SlowDown is waited out for over five hours. After ExpiredToken the credentials are loaded again.
//
// Common Crawl's host gets 5 requests a second and 10 connections, shared among shards. Its 403 is a firewall's block:
// all requests pause, for 5 seconds doubling to 5 minutes, and go on at 70% of the rate, but never under a fifth. Six
// hours of that end the command. From any other host a 403 is an error at once.
//
// # Web servers
//
// If a server ignores Range, or gives no length or no validator, the file is read through a temporary copy. A process
// keeps 8 GiB of those, or the last 64 if they take more, and at most 512. With neither a length nor chunks a cut looks
// like the end, so the file is fetched twice, unless its format shows a cut. Addresses that differ in their query are
// different files. Only a hash of the query is recorded, less the parameters of a signature.
//
// The Hub sends large files from another host, at a signed address. It is asked for without a Range, which would sign
// it for that range alone. The token goes only to the Hub's endpoint. Neither is printed or stored.
//
// # Adding a scheme
//
// Write one file with a scheme and its backend, which scheme.go describes, and add it to schemes. Each method makes one
// attempt, and stat, list and open must give the same Version for the same content. The contract test then fails until
// the scheme has a fixture.
package storage
