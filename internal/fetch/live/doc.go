// Package live gets today's files from the sites themselves.
//
// Each request is a GET over HTTP/1.1 on a connection of its own, with no cookies and no credentials. Up to five
// redirects are followed, and each hop is stored. A header line that is not valid is passed over.
//
// # Outcomes
//
// A settled file is not asked for again for 24 to 25 hours. The rows of one that fails count towards --max-failed, but
// not those that only fall back on it as a twin, since many twins were never set up.
//
//   - A whole 2xx, or a 4xx but 429: stored, and settled.
//   - A broken chain of redirects, a body that cannot be read, a partial 206, a 304: a failed capture, and settled.
//   - A 429, a 5xx, a cut body: a failed capture, and fails.
//   - No such name, or a refused connection: a failed capture, and settled.
//   - A time-out, no route, a bad certificate, a proxy's error: only the earlier hops are stored, and it fails.
//   - An address that is not public: only the earlier hops are stored, and it is settled.
//
// Every site seems dead when the local network is down. So a dead site is asked a second time, between two connections
// to a site that should exist. If none can be reached, no site is stored as dead and the fetch fails.
//
// # Only public addresses
//
// A corpus can name any host, and a site can redirect to any. For every hop the name is resolved, addresses that are
// not public (guard.go) are dropped, and the connection goes to one of the rest by its number, so a second DNS answer
// cannot change it. A host such as 0x7f.1, which ends in a number and is no plain IPv4 address, is refused.
//
// Behind a proxy the name is still resolved and checked here, and the proxy is asked to CONNECT to that address, for
// http sites too. That also keeps its own 403 or 404 from being read as "no robots.txt". With --allow-private names are
// handed to the proxy. An http site to which it opens no tunnel then gets an ordinary proxy request, of whose answers
// only a 200 that is not HTML, or a redirect to the same site, is believed.
//
// # Limits
//
//   - One request at a time to a server: a public IP address, a private address and port, or a name that a proxy
//     resolves. In all 512 connections and 128 look-ups.
//   - 10 s to resolve, 10 s to connect to each of up to three addresses, and 30 s for a whole request.
//   - 256 KiB of header and 2 MiB of body, packed or unpacked.
//   - Three attempts, 1 s and 4 s apart or as Retry-After says. One after a time-out, a bad certificate, or a
//     Retry-After over a minute. After a 429 the whole server rests for 1 s.
//
// A dry run guesses 1.5 requests a file, 4 KiB a request and 200 requests a second.
package live
