package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/internal/decide"
)

func (a *app) decideCommand() *cobra.Command {
	var o decide.Options
	c := &cobra.Command{
		Use:   "decide --index DIR",
		Short: "Give verdicts for the URLs on standard input, to another program",
		Long: `Give verdicts for the URLs on standard input, to another program.

Each line is a URL, a URL and a time with a tab between them, or a JSON object with url and date.
Each gets one JSON object of verdict columns, in order, as soon as it has arrived.
A bad line, or one of over 16 MiB, gets the reason invalid_url or invalid_time, and the stream goes on.
If no line has a URL, or none has a time that the policy needs, the command fails at the end of its input.

With --arrow both sides are an Arrow IPC stream, with one batch of verdicts for each batch of input.
The input has the column url and optionally date, or else json with one object in each row.
The output's schema is written at once, with index_identity and policy_sha256 in its metadata.
Its end marker is written only if every row has its verdict.`,
		Example: `  printf 'https://example.com/page\t2026-11-20\n' | filter decide --index idx
  filter decide --index idx --policy cautious < pages.jsonl > verdicts.jsonl`,
		Args: cobra.NoArgs,
	}
	c.RunE = a.action(func(ctx context.Context, _ []string) error { return a.decide(ctx, c.InOrStdin(), o) })

	addIndexFlag(c, &o.Index)
	addPolicyFlag(c, &o.Policy)
	flags := c.Flags()
	flags.BoolVar(&o.Arrow, "arrow", false, "read and write an Arrow IPC stream, batch for batch, instead of lines")
	flags.StringVar(&o.AssumeTime, "assume-time", "", "the `time` of a row that has none")
	flags.StringVar(&o.TimeFormat, "time-format", "",
		"the `format` of times: day-first, month-first, epoch or a strftime pattern")
	return c
}

// decide does not wait for the work once it is interrupted, since nothing can end a read of standard input.
func (a *app) decide(ctx context.Context, in io.Reader, o decide.Options) error {
	a.shown = o.Arrow // JSON has no place in that stream
	o.Store = a.store
	o.Warn = func(err error) { a.say("filter: warning: %s", err.Error()) }

	done := make(chan error, 1)
	go func() { done <- decide.Run(ctx, in, a.stdout, o) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
