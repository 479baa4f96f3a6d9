package demand

import (
	"slices"

	"github.com/robotsieve/robotsieve/internal/weburl"
	"github.com/robotsieve/robotsieve/policy"
)

// A target is an origin whose captures may decide some rows of a site group.
type target struct {
	origin string
	// users are the members that it may decide: itself, and those that fall back on it.
	users []*member
	rows  int64 // of the users
}

// own returns the member that the target is, or nil for a mere twin.
func (t *target) own() *member {
	if t.users[0].origin != t.origin {
		return nil
	}
	return t.users[0]
}

// targets returns the members, and after them those of their twins that are no members.
func (g *siteGroup) targets(needs *policy.Needs) []target {
	targets := make([]target, 0, 4)
	for i := range g.members {
		targets = addUser(targets, g.members[i].origin, &g.members[i])
	}
	for i := range g.members {
		for _, twin := range twinsOf(g.members[i].origin, needs) {
			targets = addUser(targets, twin, &g.members[i])
		}
	}
	return targets
}

func addUser(targets []target, origin string, user *member) []target {
	i := slices.IndexFunc(targets, func(t target) bool { return t.origin == origin })
	if i < 0 {
		i = len(targets)
		targets = append(targets, target{origin: origin})
	}
	targets[i].users = append(targets[i].users, user)
	targets[i].rows += user.rows
	return targets
}

// twinsOf leaves out a twin that is no origin, as when "www." makes a host too long.
func twinsOf(origin string, needs *policy.Needs) (twins []string) {
	for _, twin := range needs.Twins {
		name := twin.Of(origin)
		if normal, _, _ := weburl.Split(name + "/"); normal == name && name != "" {
			twins = append(twins, name)
		}
	}
	return twins
}
