package crawl

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/robotsieve/robotsieve/internal/format/warc"
)

// A key is the hash of a name by which records find each other. The zero key is no name.
type key xxh3.Uint128

func idKey(id string) key {
	id = warc.TrimBrackets(id)
	if id == "" {
		return key{}
	}
	return key(xxh3.HashString128(id))
}

// A target is an address, and one fetch of it.
type target struct {
	url, fetch key
	onWeb      bool
}

func targetKeys(uri, date string) target {
	url := pageURL(uri)
	if url == "" {
		return target{}
	}
	url = comparableURL(url)
	// The seeds keep these apart from the keys of ids.
	return target{
		url:   key(xxh3.HashString128Seed(url, 1)),
		fetch: key(xxh3.HashString128Seed(url, xxh3.HashString(date))),
		onWeb: isWebURL(url),
	}
}

// refs are all that a record says of which page it belongs to.
type refs struct {
	id       key
	links    []key // the ids of the other records of its fetch
	refersTo []key // the ids of the records that it describes or repeats
	target   target
	original target // of a revisit or a conversion
}

// ids lists the record's own id, and all that it names.
func (t *refs) ids() []key { return slices.Concat([]key{t.id}, t.refersTo, t.links) }

// A decision is what became of the records that have some key. It is a set, since there may be several.
type decision uint8

const (
	unknown decision = 0
	kept    decision = 1
	dropped decision = 2
)

// generationSize is how many keys are remembered at least. It is well over those of the records in the queue.
const generationSize = 400_000

// decisions remembers the keys of the latest records.
type decisions struct{ young, old map[key]decision }

func (f *decisions) of(k key) decision { return f.young[k] | f.old[k] }

func (f *decisions) ofTarget(t target) decision { return cmp.Or(f.of(t.fetch), f.of(t.url)) }

func (f *decisions) add(k key, outcome decision) {
	if k == (key{}) {
		return
	}
	if f.young == nil || len(f.young) == generationSize {
		f.old = f.young
		f.young = map[key]decision{}
	}
	f.young[k] |= outcome
}

func (f *decisions) addPage(t *refs, outcome decision) {
	f.add(t.id, outcome)
	f.add(t.target.url, outcome)
	f.add(t.target.fetch, outcome)
	for _, link := range t.links {
		f.add(link, outcome)
	}
}

// ofPages returns the decision on the pages that a record belongs to. Ids say more than a target, which may have been
// fetched twice. But no id makes up for a target that was only ever dropped.
func (f *decisions) ofPages(r *record) decision {
	linked := unknown
	for _, id := range r.refs.ids() {
		linked |= f.of(id)
	}
	own := f.ofTarget(r.refs.target)

	switch {
	case r.recordType == continuation:
		return linked
	case own == dropped:
		return dropped
	}
	return cmp.Or(linked, own)
}
