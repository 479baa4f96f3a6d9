package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpWidth = 120
	// groupKey is the annotation of a flag that holds its group's title.
	groupKey = "group"

	globalFlagsTitle = "Flags of every command"
	corpusFlagsTitle = "Reading the corpus"
	fetchFlagsTitle  = "Fetching"
)

// addFlagGroup shows the flags that define adds to a command under one title. Groups and their flags keep their order.
func addFlagGroup(c *cobra.Command, title string, define func(*pflag.FlagSet)) {
	flags := c.Flags()
	flags.SortFlags = false
	define(flags)

	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[groupKey] == nil {
			_ = flags.SetAnnotation(flag.Name, groupKey, []string{title}) // the flag exists
		}
	})
}

// printUsage writes the part of a command's help that follows its description.
func printUsage(c *cobra.Command) error {
	var text strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&text, "%s:\n%s\n\n", title, strings.TrimRight(body, "\n"))
		}
	}

	if c.HasAvailableSubCommands() {
		section("Usage", "  "+c.CommandPath()+" COMMAND")
	} else {
		section("Usage", "  "+c.UseLine())
	}
	section("Examples", c.Example)
	section("Commands", listCommands(c))
	for _, group := range flagGroups(c) {
		section(group.Name(), group.FlagUsagesWrapped(helpWidth))
	}
	section(globalFlagsTitle, c.Root().PersistentFlags().FlagUsagesWrapped(helpWidth))

	_, err := fmt.Fprint(c.OutOrStderr(), strings.TrimSuffix(text.String(), "\n"))
	return err
}

func listCommands(c *cobra.Command) string {
	var list strings.Builder
	for _, command := range c.Commands() {
		if command.IsAvailableCommand() {
			fmt.Fprintf(&list, "  %-*s %s\n", command.NamePadding(), command.Name(), command.Short)
		}
	}
	return list.String()
}

// flagGroups returns a command's own flags, in sets that are named by their titles.
func flagGroups(c *cobra.Command) (groups []*pflag.FlagSet) {
	c.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "help" || c.PersistentFlags().Lookup(flag.Name) != nil {
			return
		}
		title := "Flags"
		if titles := flag.Annotations[groupKey]; titles != nil {
			title = titles[0]
		}

		i := slices.IndexFunc(groups, func(group *pflag.FlagSet) bool { return group.Name() == title })
		if i < 0 {
			i = len(groups)
			groups = append(groups, pflag.NewFlagSet(title, pflag.ContinueOnError))
			groups[i].SortFlags = false
		}
		groups[i].AddFlag(flag)
	})
	return groups
}
