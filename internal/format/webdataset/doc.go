// Package webdataset reads a tar file of samples as a table, and writes its members again byte for byte.
// A member's name only groups it and names it in errors: nothing is ever unpacked.
//
// A sample is the members that follow each other and share a key, which is their path up to the first dot of the name.
// Its columns are the keys of KEY.json, or else of all members like KEY.info.json. A column's name may start with a
// member's suffix, as in info.json.url. Verdict columns are added to KEY.json, or else to the first JSON member. A
// compressed output is one stream, because Python's tarfile reads no further than the first.
//
// Of the members that the webdataset library passes over:
//
//   - one that is named after the key of the sample next to it, such as ._7.jpg, goes with that sample;
//   - a folder goes to each output that has a member in it;
//   - README, LICENSE and empty files go to both;
//   - one like __index__, which may list the samples, goes to dropped;
//   - any other without a dot in its name may hold a page, and fails the shard.
//
// A sample is bad if it has no JSON object, or two members of one suffix. A shard fails on a link, a sparse member, a
// sample of over 512 MiB, a missing end mark, data after the end mark, and two samples of one key that an output would
// put side by side. Tar has checksums only for its headers, so damage inside a member goes unseen.
package webdataset
