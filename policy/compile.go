package policy

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// A class is those that a voice asks who get the same answers, and so need one match between them.
// Its set is that of its first member.
type class struct {
	voice      *voice
	set, scope *robotstxt.RuleSet
	members    uint64
	// byWildcard is set if the file does not name the first member, so that the set is that of the * groups.
	byWildcard bool
}

// first is whom a refusal by the class is credited to.
func (c *class) first() uint8 {
	if c.byWildcard {
		return anyCrawler
	}
	return uint8(bits.TrailingZeros64(c.members))
}

func (c *class) silences(path robotstxt.Path) bool {
	return ask(c.scope.Packed(), path).stance == robotstxt.Disallow
}

// speaksFor reports whether a class can take in a later one. The many crawlers that a file bars from everything,
// each in a group of its own, differ only in their lines, and a verdict names just the first.
func (c *class) speaksFor(later *class) bool {
	if c.voice != later.voice || c.scope != later.scope {
		return false
	}
	if c.set == later.set {
		return true
	}

	own := c.set.Packed()
	other := later.set.Packed()
	return own.Uniform() && other.Uniform() && ask(own, "/").stance == ask(other, "/").stance
}

// needsWildcard reports whether the Allow and Disallow lines of the * groups bear on a verdict.
func (p *Policy) needsWildcard() bool {
	evaluated := p.Evaluated()
	for i := range signalTable {
		if signalTable[i].readsWildcard && evaluated&signalTable[i].bit != 0 {
			return true
		}
	}
	return p.agent != ""
}

// A compiler is the memory that compile works in, which leaves it little to allocate.
type compiler struct {
	file    robotstxt.File
	classes []class
	placed  []placedSet
	size    int
	words   []uint64 // of the rules
}

type placedSet struct {
	set *robotstxt.RuleSet
	at  setOffset
}

var compilers = sync.Pool{New: func() any { return &compiler{} }}

// compile puts the rules of a text into a cache, under the text's hash.
func (p *Policy) compile(text []byte, hash [2]uint64, into *cache) *rules {
	c := compilers.Get().(*compiler)
	defer compilers.Put(c)

	c.file.Reset(text)
	c.classes = c.classes[:0]
	for i := range signalTable {
		s := &signalTable[i]
		if s.Outside {
			continue
		}

		before := len(c.classes)
		if s.standIn != nil {
			c.classes = p.appendClasses(c.classes, s.standIn, &c.file)
		}
		if len(c.classes) == before {
			c.classes = p.appendClasses(c.classes, &s.voice, &c.file)
		}
	}

	r := c.pack(c.file.Rules(robotstxt.PolicyToken))
	r.hash = hash
	return into.put(r)
}

func (p *Policy) appendClasses(classes []class, v *voice, file *robotstxt.File) []class {
	first := len(classes)
	for who, asked := range v.asked(p) {
		c := p.classOf(v, file, asked)
		if c.set == nil {
			continue
		}

		known := first
		for known < len(classes) && !classes[known].speaksFor(&c) {
			known++
		}
		if known == len(classes) {
			classes = append(classes, c)
		}
		classes[known].members |= 1 << who
	}
	return classes
}

// classOf leaves the members out. The set is nil if the file says nothing to the one asked.
func (p *Policy) classOf(v *voice, file *robotstxt.File, asked string) class {
	c := class{voice: v, set: v.rules(file, asked)}
	c.byWildcard = c.set != nil && v.bit == Crawlers && file.Rules(asked) == nil
	if c.set != nil && v.scope != nil && p.agent != "" {
		c.scope = v.scope(file, asked)
	}
	return c
}

// pack lays the classes and their sets out in the compiler's words.
func (c *compiler) pack(preference *robotstxt.RuleSet) *rules {
	c.placed = c.placed[:0]
	c.size = rulesSize + classSize*len(c.classes)
	c.place(preference)
	for _, class := range c.classes {
		c.place(class.scope)
		c.place(class.set)
	}

	c.words = buffers.Resize(c.words, (c.size+7)/8)
	r := rulesIn(c.words)
	*r = rules{
		size:       uint32(8 * len(c.words)),
		preference: c.place(preference),
		classCount: uint16(len(c.classes)),
	}
	for i, class := range c.classes {
		r.classes()[i] = packedClass{
			members: class.members,
			set:     c.place(class.set),
			scope:   c.place(class.scope),
			voice:   uint8(class.voice.cause - bySignal),
			who:     class.first(),
		}
	}
	for _, placed := range c.placed {
		copy(r.bytes()[placed.at:], placed.set.Packed())
		r.varies = r.varies || !placed.set.Packed().Uniform()
		r.sieve.Add(placed.set.Packed())
	}
	return r
}

// place finds room for a set the first time that it is given, and returns that place from then on.
func (c *compiler) place(set *robotstxt.RuleSet) setOffset {
	if set == nil {
		return 0
	}
	known := slices.IndexFunc(c.placed, func(p placedSet) bool { return p.set == set })
	if known >= 0 {
		return c.placed[known].at
	}

	at := setOffset(c.size)
	c.placed = append(c.placed, placedSet{set, at})
	c.size += len(set.Packed())
	return at
}
