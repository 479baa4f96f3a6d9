// Command filter takes the pages whose owners refused AI training out of a web corpus.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/robotsieve/robotsieve/internal/humanize"
	"github.com/robotsieve/robotsieve/internal/version"
	"github.com/robotsieve/robotsieve/pipeline"
	"github.com/robotsieve/robotsieve/storage"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitCheck       = 3
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	go followParent(stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// An app is what all commands share.
type app struct {
	stdout, stderr io.Writer
	sayMu          sync.Mutex // storage tells of its waits from other goroutines
	storage        storage.Options
	store          *storage.Store // made from storage once the flags and any config file are read
	json           bool
	quiet          bool
	started        bool // the command line was understood
	shown          bool // a result is on standard output
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		const message = "interrupted: the same command goes on from here"
		a.say("filter: %s", message)
		a.showFailure(message)
		return exitInterrupted
	}

	a.json = a.json || !a.started && asksForJSON(args)
	a.sayError(err)
	a.showFailure(err.Error())
	switch {
	case !a.started || errors.Is(err, pipeline.ErrUsage):
		a.say("See '%s --help'.", command.CommandPath())
		return exitUsage
	case errors.Is(err, pipeline.ErrCheck):
		return exitCheck
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := group("filter", "Take the pages whose owners refused AI training out of a web corpus",
		`  filter estimate --fetch corpus/
  filter run --fetch --policy cautious --out out corpus/
  filter index add --index idx robotstxt/
  filter run --index idx --out out corpus/
  filter explain --index idx --at 2026-11-20 https://example.com/page`,
		a.estimateCommand(),
		a.indexCommand(),
		a.fetchCommand(),
		a.runCommand(),
		a.explainCommand(),
		a.decideCommand(),
		a.reportCommand(),
		a.verifyCommand(),
		a.diffCommand(),
		a.siteCommand(),
		a.applyCommand(),
		a.policyCommand(),
	)
	root.Long = root.Short + `, and show why.

Files may be local or s3://, and for reading https:// or hf://datasets/NAMESPACE/NAME[@REVISION][/PATH].
Exit status: 0 done, 1 failed, 2 wrong usage, 3 a check or threshold failed, 130 interrupted.`
	root.Version = version.String()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetUsageFunc(printUsage)

	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show no progress")
	flags.BoolVar(&a.storage.NoSignRequest, "no-sign-request", false, "reach S3 without credentials")
	flags.BoolVar(&a.storage.RequesterPays, "requester-pays", false, "accept the charges of a requester-pays bucket")
	flags.BoolVar(&a.storage.PathStyle, "path-style", false,
		"put the bucket in the path; the default with AWS_ENDPOINT_URL, unless --path-style=false")
	flags.StringVar(&a.storage.Profile, "profile", "", "the AWS `profile` to use")
	flags.StringVar(&a.storage.CacheDir, "cache-dir", "",
		"`folder` for local copies of a remote index (default: in the user's cache)")

	refuseRepeatedFlags(root)
	return root
}

// group makes a command that only holds others. Without one of them it is wrong usage.
func group(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	c := &cobra.Command{
		Use:                        name,
		Short:                      short,
		Example:                    example,
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		RunE: func(c *cobra.Command, args []string) error {
			var names []string
			for _, command := range commands {
				names = append(names, command.Name())
			}
			if len(args) > 0 {
				return fmt.Errorf("%q is not a command: give one of %s", args[0], strings.Join(names, ", "))
			}
			c.SetOut(c.ErrOrStderr())
			return errors.Join(c.Help(), errors.New("a command is needed"))
		},
	}
	c.AddCommand(commands...)
	return c
}

// action runs once the flags are understood.
func (a *app) action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		a.started = true
		a.storage.NoPathStyle = wasSet(c.Flag("path-style")) && !a.storage.PathStyle
		a.storage.OnWait = func(message string) { a.say("filter: %s", message) }
		a.store = storage.New(a.storage)
		defer a.store.Close()
		return do(c.Context(), args)
	}
}

// wasSet reports whether a flag of one value was given, on the command line or in a config file.
func wasSet(flag *pflag.Flag) bool {
	value, ok := flag.Value.(*onceValue)
	return ok && value.isSet
}

// say writes a line to standard error. Like print, it shows control characters rather than obeying them.
func (a *app) say(format string, args ...any) {
	a.sayMu.Lock()
	defer a.sayMu.Unlock()
	_, _ = fmt.Fprintln(a.stderr, humanize.Line(fmt.Sprintf(format, args...)))
}

func (a *app) sayError(err error) {
	parts := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok && strings.Contains(err.Error(), "\n") {
		parts = joined.Unwrap()
	}
	for _, part := range parts {
		a.say("filter: %s", part.Error())
	}
}

// A printer gathers a command's result for standard output.
type printer struct{ bytes.Buffer }

func (p *printer) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(humanize.Line(fmt.Sprintf(format, args...)), " ") + "\n")
}

// show prints a result as JSON or as text, and passes on the error that came with it.
// In JSON that error is a field of the result, which must then be an object.
func show[T any](a *app, result *T, err error, text func(*printer, *T)) error {
	if result == nil {
		return err
	}
	var p printer
	if a.json {
		encoded, encodeErr := json.MarshalIndent(result, "", "  ")
		if encodeErr != nil {
			return encodeErr
		}
		if err != nil {
			encoded = withError(encoded, err.Error())
		}
		p.WriteString(humanize.JSON(encoded) + "\n")
	} else {
		text(&p, result)
	}

	a.shown = true
	_, writeErr := p.WriteTo(a.stdout)
	return cmp.Or(err, writeErr)
}
