package reservation

import "github.com/dunglas/httpsfv"

// UsageStance reads train-ai in the value of Content-Usage, an RFC 9651 dictionary. Only the tokens y and n count,
// and a value that does not parse says nothing.
func UsageStance(labels string) Stance {
	if labels == "" {
		return Silent
	}
	dictionary, err := httpsfv.UnmarshalDictionary([]string{labels})
	if err != nil {
		return Silent
	}

	member, _ := dictionary.Get("train-ai")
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
