package policy

import (
	"fmt"

	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/robotstxt"
)

// Evidence is all that the rules can learn about the URL that is being decided. It gives facts and no verdicts, so
// a new rule needs no change in it.
type Evidence interface {
	// Has reports whether there is any fetch of an address, failed or not.
	Has(Address) bool
	// InEffect, Next and Tried are those of robotsindex.History.
	InEffect(a Address, time int64) (Fetch, bool)
	Next(a Address, time int64) (Fetch, bool)
	Tried(a Address, time int64) bool

	// Match applies a robots.txt to the URL's path. The result holds until the next call.
	Match(Fetch) *Match
	// SiteRules reads a tdmrep.json or an ai.txt.
	SiteRules(Address, Fetch) *SiteRules

	// NearestPage and NewestPage are those of robotsindex.History, for the URL itself.
	NearestPage(time int64, found *robotsindex.Page) bool
	NewestPage(until int64, found *robotsindex.Page) bool
}

// A Fetch is a capture that is no failure, as the rules see it.
type Fetch struct {
	Time int64
	// ID has a meaning only to the Evidence that gave it, and only for the same URL.
	ID     uint32
	Answer Answer
}

// An Answer is what a fetch came to.
type Answer struct {
	Status  int16
	Notes   robotstxt.Notes
	HasFile bool
}

// FetchOf describes a capture.
func FetchOf(c *robotsindex.Capture, id uint32) Fetch {
	return Fetch{Time: c.Time, ID: id, Answer: Answer{Status: int16(c.Status), Notes: c.Notes, HasFile: c.HasFile}}
}

// An Address is one file of the URL's origin, or of a twin of it.
type Address struct {
	Twin Twin
	File robotsindex.SiteFile
}

// Load turns a history to the address, and reports whether it has any fetch.
func (a Address) Load(h *robotsindex.History, own robotsindex.Origin) bool {
	origin := own
	if a.Twin != NoTwin {
		origin = robotsindex.NewOrigin(a.Twin.Of(own.Name))
	}
	if a.File == robotsindex.RobotsTxt {
		return h.Load(origin)
	}
	return h.LoadFile(origin, a.File)
}

// A Twin is how an origin differs from the URL's own.
type Twin uint8

// The twins, in the order in which they are tried.
const (
	NoTwin Twin = iota
	SchemeTwin
	WWWTwin
	SchemeAndWWWTwin
	TwinCount
)

// Of names the twin of a normal origin.
func (t Twin) Of(origin string) string {
	if t == NoTwin {
		return origin
	}
	return weburl.Twins[t-1](origin)
}

// indexEvidence asks the index for everything.
type indexEvidence struct {
	policy  *Policy
	history *robotsindex.History
	origin  robotsindex.Origin
	path    string
	// captures are those that it has given out, by their ID.
	captures []robotsindex.Capture
	fault    error
}

// err returns any fault that was met. No answer counts until it has returned nil.
func (x *indexEvidence) err() error {
	if err := x.history.Err(); err != nil {
		return err
	}
	return x.fault
}

func (x *indexEvidence) Has(a Address) bool { return a.Load(x.history, x.origin) }

func (x *indexEvidence) InEffect(a Address, time int64) (Fetch, bool) {
	var c robotsindex.Capture
	found := x.Has(a) && x.history.InEffect(time, &c)
	return x.keep(&c), found
}

func (x *indexEvidence) Next(a Address, time int64) (Fetch, bool) {
	var c robotsindex.Capture
	found := x.Has(a) && x.history.Next(time, &c)
	return x.keep(&c), found
}

func (x *indexEvidence) keep(c *robotsindex.Capture) Fetch {
	x.captures = append(x.captures, *c)
	return FetchOf(c, uint32(len(x.captures)-1))
}

func (x *indexEvidence) Tried(a Address, time int64) bool { return x.Has(a) && x.history.Tried(time) }

func (x *indexEvidence) Match(f Fetch) *Match {
	extract := x.history.Extract(&x.captures[f.ID], x.policy.needsWildcard())
	file := robotstxt.Parse(x.history.Text(extract))
	return new(x.policy.rulesOf(file).Match(robotstxt.NewPath(x.path)))
}

func (x *indexEvidence) SiteRules(a Address, f Fetch) *SiteRules {
	rules, err := x.policy.SiteRulesOf(a.File, x.history.Body(&x.captures[f.ID]))
	if err != nil {
		x.fault = fmt.Errorf("the index's %s for %s: %w", a.File.Path(), x.origin.Name, err)
	}
	return rules
}

func (x *indexEvidence) NearestPage(time int64, found *robotsindex.Page) bool {
	return x.history.NearestPage(x.history.PageAt(x.origin.Name, x.path), time, found)
}

func (x *indexEvidence) NewestPage(until int64, found *robotsindex.Page) bool {
	return x.history.NewestPage(x.history.PageAt(x.origin.Name, x.path), until, found)
}
