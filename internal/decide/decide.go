// Package decide gives verdicts on a stream of rows, to another program.
package decide

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/robotsieve/robotsieve/internal/batch"
	"github.com/robotsieve/robotsieve/internal/buffers"
	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format/arrowipc"
	"github.com/robotsieve/robotsieve/internal/format/jsonl"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/origincache"
	"github.com/robotsieve/robotsieve/internal/resolve"
	"github.com/robotsieve/robotsieve/policy"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sinks"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

// Options apply to Run.
type Options struct {
	// Index, Policy, TimeFormat and AssumeTime are as in a Job.
	Index, Policy          string
	TimeFormat, AssumeTime string
	// Arrow makes both sides an Arrow IPC stream instead of lines.
	Arrow bool
	// Warn, if set, is told of the first row with each kind of fault, such as a missing time, and of thin evidence.
	Warn func(error)
	// Store, if set, is how files are reached.
	Store *storage.Store
}

// A verdictWriter has sent all of a batch by the time that Write returns.
type verdictWriter interface {
	Write([]table.Column) error
	Close() error
}

// Run writes a verdict for each row that it reads, in order, and answers what has arrived before it waits for
// more. It returns at the end of the input. The context does not interrupt a read that is waiting.
func Run(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	store := cmp.Or(options.Store, storage.Default)
	p, err := resolve.Policy(ctx, store, options.Policy)
	if err != nil {
		return err
	}
	pages, err := options.newStream(in, p)
	if err != nil {
		return errs.Usagef("%w", err)
	}

	index, err := robotsindex.Folder{Store: store, Dir: options.Index}.Open(ctx)
	if err != nil {
		return err
	}
	defer index.Close()
	if err := index.Fetch(); err != nil {
		return err
	}

	target := &sinks.Target{Prefix: resolve.DefaultPrefix}
	var verdicts verdictWriter = jsonl.NewPipeWriter(out, target.Fields())
	if options.Arrow {
		settings := map[string]string{"index_identity": index.Info().Identity, "policy_sha256": p.Hash()}
		verdicts, err = arrowipc.NewPipeWriter(out, target.Fields(), settings)
		if err != nil {
			return err
		}
	}

	evidence := &evidenceWatch{warn: options.Warn, eachBatch: options.Arrow}
	return answer(ctx, pages, origincache.New(p, index), evidence, target, verdicts)
}

func (o *Options) newStream(in io.Reader, p *policy.Policy) (*sources.Stream, error) {
	layout := sources.Layout{TimeFormat: o.TimeFormat, AssumeTime: o.AssumeTime}
	if err := layout.Check(); err != nil {
		return nil, err
	}

	return sources.NewStream(in, sources.StreamOptions{
		Arrow:      o.Arrow,
		TimeFormat: layout.TimeFormat,
		AssumeTime: layout.AssumeTime,
		NeedsTime:  p.NeedsTime(),
		Warn:       o.Warn,
	})
}

// answer marks the end of the verdicts only if every row has one.
func answer(
	ctx context.Context, pages *sources.Stream, decider *origincache.Decider, evidence *evidenceWatch,
	target *sinks.Target, verdicts verdictWriter,
) error {
	var rows batch.Rows
	for {
		err := pages.Next(&rows)
		if err == io.EOF {
			evidence.warnIfThin()
			return verdicts.Close()
		}
		if err != nil {
			return fmt.Errorf("the input: %w", err)
		}

		parts, err := decideInParts(ctx, decider, &rows)
		if err != nil {
			return err
		}
		evidence.add(parts)

		var arena buffers.Arena
		err = verdicts.Write(verdictsOf(parts, target, &arena))
		arena.Release()
		if err != nil {
			return err
		}
	}
}
