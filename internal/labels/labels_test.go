package labels

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestUsage(t *testing.T) {
	for value, want := range map[string]Stance{
		"":                       Silent,
		"train-ai=n":             Refuses,
		"train-ai=n, train-ai=y": Allows,
		`train-ai="n"`:           Silent,
		"train-genai=n":          Refuses,
		"genai=n":                Refuses,
		"ai=n":                   Refuses,
		"tdm=n":                  Refuses,
		"all=n, search=y":        Refuses,
		"bots=n":                 Refuses,
		"bots=n, train-ai=y":     Allows,
		"ai=n, train-ai=maybe":   Refuses,
		"ai=n, ai=y":             Silent,
		"search=n":               Silent,
		"ai=n,":                  Silent,
	} {
		Equal(t, value, Usage(value), want)
	}
}

func TestSignal(t *testing.T) {
	for value, want := range map[string]Stance{
		"":                              Silent,
		"search=yes, ai-train=no":       Refuses,
		" AI-Train = YES ":              Allows,
		"ai-train=disallow":             Refuses,
		"ai-train=no,ai-train=yes":      Refuses,
		"ai-input=disallow, ai-train=?": Silent,
	} {
		Equal(t, value, Signal(value), want)
	}
}
