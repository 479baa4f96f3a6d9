package diff

import "strings"

// causeWords complete "dropped" or "kept", for the values of decided_by that name no user agent.
var causeWords = map[string]string{
	"override":       "by an override",
	"token":          "by __usage_ai-training",
	"content_usage":  "by Content-Usage",
	"content_signal": "by Content-Signal",
	"tdmrep":         "by TDMRep",
	"usage_header":   "by a header of the page",
	"ai_txt":         "by ai.txt",
	"none":           "because the site states no preference",
	"unknown":        "for lack of evidence",
	"contested":      "because the captures disagree",
	"no_allow_rule":  "because no rule allows it",
}

// describeChange takes decided_by as each run gave it.
func describeChange(nowKept bool, before, after string) string {
	if nowKept {
		return withCause("dropped", before) + ", now " + withCause("kept", after)
	}
	return withCause("kept", before) + ", now " + withCause("dropped", after)
}

func withCause(decision, decidedBy string) string {
	if decidedBy == "" {
		return decision
	}
	if words, found := causeWords[decidedBy]; found {
		return decision + " " + words
	}
	if _, agent, found := strings.Cut(decidedBy, ":"); found {
		return decision + " by " + agent
	}
	return decision + " by " + decidedBy
}
