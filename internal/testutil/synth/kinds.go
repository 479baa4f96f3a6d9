package synth

import (
	"cmp"
	"io"
	"strings"

	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/robotstxt"
)

var sections = []string{"news", "blog", "shop", "help", "forum", "media", "about", "members"}

const (
	plainRules  = "User-agent: *\nDisallow: /admin/\nAllow: /admin/public/\nDisallow: /*?session=\n"
	vendorRules = "User-agent: GPTBot\nUser-agent: CCBot\nUser-agent: ClaudeBot\nDisallow: /\n\n" +
		"User-agent: Google-Extended\nDisallow: /\n\nUser-agent: Bytespider\nDisallow: /\n\n" +
		"User-agent: Amazonbot\nDisallow: /\n\n"
)

// longRules is a file of 48 rules, half of them with wildcards.
var longRules = func() string {
	var text strings.Builder
	text.WriteString("User-agent: *\n")
	for _, section := range sections {
		for _, word := range []string{"order", "print", "login"} {
			text.WriteString("Disallow: /" + section + "/" + word + "/\n")
			text.WriteString("Disallow: /*/" + section + "/*?" + word + "=*\n")
		}
	}
	return text.String()
}()

type rule struct {
	allow   bool
	pattern string
}

// A kind is a robots.txt that many origins have.
type kind struct {
	share float64 // of the origins, with UsualOptOuts
	text  string  // empty for a 404
	token []rule  // for the policy's token
}

var kinds = []kind{
	{share: 0.23},
	{share: 0.40, text: plainRules},
	{share: 0.03, text: plainRules + "Content-Signal: search=yes, ai-train=no\n"},
	{share: 0.12, text: longRules},
	{share: 0.09, text: vendorRules + plainRules},
	{share: 0.05, text: vendorRules + plainRules, token: []rule{{false, "/"}}},
	{share: 0.03, text: plainRules, token: []rule{{false, "/"}, {true, "/about/"}}},
	{share: 0.03, text: longRules, token: []rule{
		{false, "/news/"}, {true, "/news/a"}, {false, "/*.pdf$"}, {false, "/*?from="},
	}},
	{share: 0.02, text: plainRules, token: []rule{{true, "/"}}},
}

func (k *kind) body() string {
	if k.token == nil {
		return k.text
	}

	lines := []string{k.text, "User-agent: " + robotstxt.PolicyToken}
	for _, r := range k.token {
		key := "Disallow: "
		if r.allow {
			key = "Allow: "
		}
		lines = append(lines, key+r.pattern)
	}
	return strings.Join(lines, "\n") + "\n"
}

// kindEnds cuts the numbers from 0 to 1 into a stretch for each kind, and gives the end of each.
func kindEnds(optOuts float64) []float64 {
	var naming float64 // the usual share of the kinds that name the token
	for _, k := range kinds {
		if k.token != nil {
			naming += k.share
		}
	}

	factor := cmp.Or(optOuts, UsualOptOuts) / UsualOptOuts
	ends := make([]float64, len(kinds))
	var end float64
	for i, k := range kinds {
		if k.token != nil {
			end += k.share * factor
		} else {
			end += k.share * (1 - naming*factor) / (1 - naming)
		}
		ends[i] = end
	}
	ends[len(ends)-1] = 1
	return ends
}

// writeRules lists the rules that each kind has for the token.
func writeRules(w io.Writer) error {
	var all []rule
	var owners []int
	for i, k := range kinds {
		for _, r := range k.token {
			all = append(all, r)
			owners = append(owners, i)
		}
	}

	file := layout{
		fields: []table.Field{
			{Name: "kind", Type: table.Int32},
			{Name: "allow", Type: table.Bool},
			{Name: "pattern"},
		},
		rows:      len(all),
		groupRows: len(all),
	}
	return file.write(w, func(row int, c []table.Column) {
		var allow int64
		if all[row].allow {
			allow = 1
		}
		c[0].Ints = append(c[0].Ints, int64(owners[row]))
		c[1].Ints = append(c[1].Ints, allow)
		c[2].Text = append(c[2].Text, all[row].pattern)
	})
}
