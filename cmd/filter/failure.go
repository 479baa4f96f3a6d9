package main

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/robotsieve/robotsieve/internal/humanize"
)

// asksForJSON looks for --json on a command line that may be too wrong to parse.
func asksForJSON(args []string) (asks bool) {
	for _, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return asks
		case name == "--json" && hasValue:
			asks, _ = strconv.ParseBool(value) // what is no boolean does not ask
		case name == "--json":
			asks = true
		}
	}
	return asks
}

// showFailure gives a script its one JSON document, unless a result has been printed.
func (a *app) showFailure(message string) {
	if !a.json || a.shown {
		return
	}

	object := withError([]byte("{}"), message)
	_, _ = a.stdout.Write([]byte(humanize.JSON(object) + "\n")) // the exit status tells of the failure
}

// withError adds the field "error" to the start of an indented JSON object, whose order it keeps.
func withError(object []byte, message string) []byte {
	text, _ := json.Marshal(message) // a string always marshals
	rest := object[1:]
	separator := ","
	if string(rest) == "}" {
		separator = "\n"
	}
	return slices.Concat([]byte("{\n  \"error\": "), text, []byte(separator), rest)
}
