package policy

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/robotsieve/robotsieve/robotstxt"
)

// rules is what one policy needs of one robots.txt.
type rules struct {
	// preference gives the columns preference and reason, whatever the policy acts on.
	preference *robotstxt.RuleSet
	// classes are in the order of their voices' causes, and then of their first members.
	classes []class
	// varies is set unless every path but /robots.txt gets the same hearing.
	varies bool

	hash [2]uint64
	size int
	used atomic.Bool // since the cache last looked
}

// uniform reports whether judge gives the same shape, down to the rule and its line, for every path but
// /robots.txt. That path, which no Allow or Disallow covers, has to be judged on its own. The rules may be nil.
func (r *rules) uniform() bool { return r == nil || !r.varies }

// A class is those that a voice asks who stand in the same groups, and so need one match between them.
type class struct {
	voice      *voice
	set, scope *robotstxt.RuleSet
	members    uint64
}

func (c *class) silences(path robotstxt.Path) bool {
	return c.scope != nil && stanceOf(c.scope.Match(path)) == robotstxt.Disallow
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

func (p *Policy) compile(text []byte) *rules {
	file := robotstxt.Parse(text)
	r := &rules{preference: file.Rules(robotstxt.PolicyToken)}
	for i := range signalTable {
		s := &signalTable[i]
		before := len(r.classes)
		if s.standIn != nil {
			r.classes = p.appendClasses(r.classes, s.standIn, file)
		}
		if len(r.classes) == before {
			r.classes = p.appendClasses(r.classes, &s.voice, file)
		}
	}

	r.varies = !r.preference.Uniform() || slices.ContainsFunc(r.classes, func(c class) bool {
		return !c.set.Uniform() || !c.scope.Uniform()
	})
	r.size = r.measure()
	return r
}

func (p *Policy) appendClasses(classes []class, v *voice, file *robotstxt.File) []class {
	for who, asked := range v.asked(p) {
		c := p.classOf(v, file, asked)
		if c.set == nil {
			continue
		}

		known := slices.IndexFunc(classes, func(other class) bool {
			return other.voice == v && other.set == c.set && other.scope == c.scope
		})
		if known < 0 {
			known = len(classes)
			classes = append(classes, c)
		}
		classes[known].members |= 1 << who
	}
	return classes
}

// classOf leaves the members out. The set is nil if the file says nothing to the one asked.
func (p *Policy) classOf(v *voice, file *robotstxt.File, asked string) class {
	c := class{voice: v, set: v.rules(file, asked)}
	if c.set != nil && v.scope != nil && p.agent != "" {
		c.scope = v.scope(file, asked)
	}
	return c
}

// measure estimates the memory that the rules hold.
func (r *rules) measure() int {
	const overhead = 128
	size := overhead + cap(r.classes)*int(unsafe.Sizeof(class{})) + r.preference.Size()
	for i, c := range r.classes {
		counted := slices.ContainsFunc(r.classes[:i], func(other class) bool { return other.set == c.set })
		if !counted && c.set != r.preference {
			size += c.set.Size()
		}
		size += c.scope.Size()
	}
	return size
}
