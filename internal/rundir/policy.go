package rundir

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/policy"
)

// OverridesPath names the copy of a policy's list of overrides, by its place from 0.
func OverridesPath(list int) string {
	if list == 0 {
		return WorkDir + "/overrides.csv"
	}
	return fmt.Sprintf("%s/overrides-%d.csv", WorkDir, list+1)
}

// storedLists returns the lists that a run has copies of.
func storedLists(info audit.PolicyInfo) []audit.List {
	// Formats 1 and 2 had one CSV file, and did not name it.
	if len(info.Lists) == 0 && strings.Contains(info.Text, "\n# overrides: ") {
		return []audit.List{{Name: OverridesPath(0)}}
	}
	return info.Lists
}

// StoredPolicy loads the policy that a run recorded.
func (d Dir) StoredPolicy(ctx context.Context, info audit.PolicyInfo) (*policy.Policy, error) {
	p, err := d.parsePolicy(ctx, info)
	if err == nil && p.Hash() != info.SHA256 {
		err = errors.New("it does not match its hash")
	}
	if err != nil && len(storedLists(info)) > 0 {
		err = fmt.Errorf("with its overrides in %s, %w", OverridesPath(0), err)
	}
	if err != nil {
		return nil, fmt.Errorf("the policy stored in %s cannot be used: %w", d, err)
	}
	return p, nil
}

func (d Dir) parsePolicy(ctx context.Context, info audit.PolicyInfo) (*policy.Policy, error) {
	p, err := policy.Loader{Store: d.Store}.Parse(ctx, info.Name, []byte(info.Text))
	if err != nil {
		return nil, err
	}

	var lists []policy.List
	for i, list := range storedLists(info) {
		text, err := d.Store.ReadFile(ctx, d.Join(OverridesPath(i)))
		if err != nil {
			return nil, err
		}
		lists = append(lists, policy.List{Name: list.Name, Action: list.Action, Text: text})
	}
	return p.WithLists(lists...)
}
