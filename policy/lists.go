package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/overrides"
	"github.com/robotsieve/robotsieve/storage"
)

// A List is a file of overrides.
type List struct {
	Name string
	// Action is "drop" or "keep", for the entries that name none. Without one, the file is a CSV that names them all.
	Action string
	Text   []byte
}

// ReadLists reads files of overrides whose entries have one action, for WithLists.
func (l Loader) ReadLists(ctx context.Context, action string, names ...string) ([]List, error) {
	var lists []List
	for _, name := range names {
		text, err := cmp.Or(l.Store, storage.Default).ReadFile(ctx, name)
		if err != nil {
			return nil, err
		}
		lists = append(lists, List{Name: name, Action: action, Text: text})
	}
	return lists, nil
}

// WithLists returns the policy with more overrides after its own.
func (p *Policy) WithLists(lists ...List) (*Policy, error) {
	if len(lists) == 0 {
		return p, nil
	}

	var all []overrides.List
	for _, list := range slices.Concat(p.Lists(), lists) {
		all = append(all, overrides.List(list))
	}
	table, err := overrides.New(all)
	if err != nil {
		return nil, err
	}

	extended := *p
	extended.overrides = table
	return &extended, nil
}

// Lists returns the files of the policy's overrides, as they were read.
func (p *Policy) Lists() []List {
	if p.overrides == nil {
		return nil
	}

	var lists []List
	for _, list := range p.overrides.Lists {
		lists = append(lists, List(list))
	}
	return lists
}

// Override is an entry of a policy's overrides.
type Override struct {
	// List is a place in Policy.Lists.
	List      int    `json:"list,omitempty"`
	Line      int    `json:"line"`
	Action    string `json:"action"`
	Match     string `json:"match"`
	Reference string `json:"reference"`
}

// Overrides lists the entries in the order of their files.
func (p *Policy) Overrides() []Override {
	if p.overrides == nil {
		return nil
	}

	entries := make([]Override, len(p.overrides.Entries))
	for i, e := range p.overrides.Entries {
		entries[i] = Override{
			List:      int(e.List),
			Line:      int(e.Line),
			Action:    keepOrDrop(e.Drops),
			Match:     e.Match,
			Reference: e.Reference,
		}
	}
	return entries
}
