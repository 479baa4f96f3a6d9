package audit

import (
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/storage"
)

// List is a file of overrides.
type List struct {
	Name string `json:"name"`
	// Action is drop for --drop-list, keep for --keep-list, and empty for a file that the policy names.
	Action string `json:"action,omitempty"`
	SHA256 string `json:"sha256"` // of the file
}

// DescribeLists gives the provenance of a policy's lists.
func DescribeLists(lists []policy.List) (described []List) {
	for _, list := range lists {
		sum := storage.SumOf(list.Text)
		described = append(described, List{Name: storage.Public(list.Name), Action: list.Action, SHA256: sum.SHA256})
	}
	return described
}

// ListMatches says how many of a list's entries applied to a row.
type ListMatches struct {
	List
	Entries int `json:"entries"`
	Matched int `json:"matched"`
}

// Overrides says which entries applied to no row.
type Overrides struct {
	Entries        int               `json:"entries"`
	Unmatched      int               `json:"unmatched"`
	FirstUnmatched []policy.Override `json:"first_unmatched"`
	// KeptOptOuts counts the rows that a signal would have dropped, and an override kept. Nil is not counted.
	KeptOptOuts *int64 `json:"kept_opt_outs"`
	// Lists is in the order of the policy's.
	Lists []ListMatches `json:"lists,omitempty"`
}

// NoteOverrides fills in what is said of the overrides, and returns those that matched no row.
func (s *Summary) NoteOverrides(entries []policy.Override, matched []byte) (unmatched []policy.Override) {
	var lists []ListMatches
	for _, list := range s.Provenance.Policy.Lists {
		lists = append(lists, ListMatches{List: list})
	}

	for i, entry := range entries {
		list := &ListMatches{} // formats 1 and 2 name no list
		if entry.List < len(lists) {
			list = &lists[entry.List]
		}
		list.Entries++
		if i/8 < len(matched) && matched[i/8]&(1<<(i%8)) != 0 {
			list.Matched++
		} else {
			unmatched = append(unmatched, entry)
		}
	}

	s.Overrides.Lists = lists
	s.Overrides.Entries = len(entries)
	s.Overrides.Unmatched = len(unmatched)
	s.Overrides.FirstUnmatched = append([]policy.Override{}, unmatched[:min(len(unmatched), 100)]...)
	s.Sentences = s.Headline()
	return unmatched
}
