// Package pagemeta reads the opt-outs that stand outside robots.txt: the headers and meta tags of a page, and
// a site's tdmrep.json. What it reads is independent of any policy. It does no I/O.
//
// # Headers and meta tags
//
//   - Of tdm-reservation only 0 and 1 count. Of two lines or tags that disagree, the 1 holds.
//   - All Content-Usage lines are joined into one RFC 9651 dictionary. In Content-Signal a yes never cancels a no of
//     another line, or of the other header.
//   - Each X-Robots-Tag line is read on its own. "somebot: noai" addresses that agent, up to the next agent or the end
//     of the line. A name is an agent only if a directive follows its colon, so max-snippet:-1 names none.
//   - noimageai counts if the Content-Type is an image's. Where the type is missing or octet-stream, the first bytes
//     tell.
//   - A tag in a comment, script, style, title, textarea or template does not count. One in noscript does.
//
// A page is first searched for the few words that can count, and goes through the tokenizer only as far as the last of
// them. A line of over 200 bytes is stored as only the directives that count. Of one page, 128 directives to named
// agents are kept, and all those to everyone.
//
// A record is partial if its HTML is cut or undecodable within the first MiB, if it is a 304, a range or a revisit of
// an HTML page, or if a WAT record lists no head. A partial record counts only if what was read holds an opt-out, so it
// takes back no earlier refusal. An index passes over errors, redirects, answers to HEAD, resources, and WAT records of
// over 8 MiB. As rows of a WARC corpus the first three are read, and a resource is partial.
//
// # tdmrep.json
//
// A file parses if it is an array that is empty or has a rule with a location and a tdm-reservation of 0 or 1, or if it
// is one such rule. An empty body, HTML and other broken JSON are failures, unless the file plainly reserves:
//
//   - true for 1, or the key tdm_reservation, reserves that rule's location.
//   - A location that is a whole URL, or lacks its first slash, reserves that path.
//   - A rule with no usable location reserves every path that no earlier rule matches.
//   - tdm-reservation: 1 in up to 500 KiB of any other text that is not markup reserves the whole site.
package pagemeta
