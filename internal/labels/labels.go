// Package labels reads what the value of Content-Usage or Content-Signal says about AI training. The value means the
// same in a robots.txt line and in an HTTP header.
package labels

import (
	"strings"

	"github.com/dunglas/httpsfv"
)

// A Stance is what a value says about training. The numbers are stored in the index.
type Stance uint8

// The stances.
const (
	Silent Stance = iota
	Allows
	Refuses
)

// earlierLabels covered training in earlier versions of draft-ietf-aipref-vocab.
var earlierLabels = []string{"train-genai", "genai", "ai", "tdm", "all", "bots"}

// Usage reads the value of Content-Usage, an RFC 9651 dictionary. Only the tokens y and n count, and a value that does
// not parse says nothing. Where train-ai has neither token, an n under the label of an earlier draft refuses.
func Usage(value string) Stance {
	if value == "" {
		return Silent
	}
	dictionary, err := httpsfv.UnmarshalDictionary([]string{value})
	if err != nil {
		return Silent
	}

	if stance := stanceOf(dictionary, "train-ai"); stance != Silent {
		return stance
	}
	for _, label := range earlierLabels {
		if stanceOf(dictionary, label) == Refuses {
			return Refuses
		}
	}
	return Silent
}

func stanceOf(dictionary *httpsfv.Dictionary, label string) Stance {
	member, _ := dictionary.Get(label)
	item, _ := member.(httpsfv.Item)
	token, _ := item.Value.(httpsfv.Token)
	switch token {
	case "y":
		return Allows
	case "n":
		return Refuses
	}
	return Silent
}

// Signal reads ai-train in the value of Content-Signal, whatever the case and spacing. Some sites write disallow for
// no. A no stands in a value that contradicts itself.
func Signal(value string) Stance {
	stance := Silent
	for pair := range strings.SplitSeq(strings.ToLower(value), ",") {
		label, answer, _ := strings.Cut(pair, "=")
		if strings.TrimSpace(label) != "ai-train" {
			continue
		}

		switch strings.TrimSpace(answer) {
		case "no", "disallow":
			return Refuses
		case "yes":
			stance = Allows
		}
	}
	return stance
}
