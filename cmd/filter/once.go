package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// repeatableFlags change how a command works and never its result, so a later value may replace a script's earlier one.
var repeatableFlags = []string{"workers", "memory", "extra-memory", "cache-dir", "quiet", "json"}

// refuseRepeatedFlags makes a second value for a flag that takes one a usage error, in a command and all below it.
// Otherwise the last value would win, and --policy strict --policy draft would quietly apply the weaker policy.
func refuseRepeatedFlags(c *cobra.Command) {
	c.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		_, isList := flag.Value.(pflag.SliceValue)
		if !isList && !slices.Contains(repeatableFlags, flag.Name) {
			flag.Value = &onceValue{Value: flag.Value}
		}
	})
	for _, command := range c.Commands() {
		refuseRepeatedFlags(command)
	}
}

// A onceValue is a flag's value that can be set once.
type onceValue struct {
	pflag.Value
	first string
	isSet bool
}

func (v *onceValue) Set(text string) error {
	// A switch takes no value, so giving it again says nothing new.
	if v.isSet && v.Type() == "bool" && text == v.first {
		return nil
	}
	if v.isSet {
		return fmt.Errorf("it is given twice, first as %q, and takes one value: keep one of the two", v.first)
	}

	v.first = text
	v.isSet = true
	return v.Value.Set(text)
}
