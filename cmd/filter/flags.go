package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/robotsieve/robotsieve/configs"
)

// A shardFlag is I/N, or auto.
type shardFlag struct{ shard, shards *int }

func (f shardFlag) Type() string   { return "I/N" }
func (f shardFlag) String() string { return "" }

func (f shardFlag) Set(text string) (err error) {
	if text == "auto" {
		*f.shard, *f.shards, err = shardFromEnvironment(os.Getenv)
		return err
	}
	i, n, _ := strings.Cut(text, "/")
	*f.shard, *f.shards, err = parseShard(i, n)
	return err
}

func parseShard(i, n string) (shard, shards int, err error) {
	shard, errI := strconv.Atoi(strings.TrimSpace(i))
	shards, errN := strconv.Atoi(strings.TrimSpace(n))
	if errI != nil || errN != nil || shard < 0 || shard >= shards || shards > 1<<20 {
		return 0, 0, fmt.Errorf("%s/%s is no shard: give I/N with I from 0 to N-1, or auto", i, n)
	}
	return shard, shards, nil
}

func shardFromEnvironment(get func(string) string) (shard, shards int, err error) {
	number := func(name string, otherwise int) int {
		if n, err := strconv.Atoi(get(name)); err == nil {
			return n
		}
		return otherwise
	}
	if id := number("SLURM_ARRAY_TASK_ID", -1); id >= 0 {
		first, step, count := number("SLURM_ARRAY_TASK_MIN", 0), max(number("SLURM_ARRAY_TASK_STEP", 1), 1), number("SLURM_ARRAY_TASK_COUNT", 0)
		if last := first + (count-1)*step; number("SLURM_ARRAY_TASK_MAX", last) != last {
			return 0, 0, errors.New("this Slurm array has gaps: give --shard $SLURM_ARRAY_TASK_ID/N")
		}
		return parseShard(strconv.Itoa((id-first)/step), strconv.Itoa(count))
	}
	if index := get("JOB_COMPLETION_INDEX"); index != "" {
		if get("JOB_COMPLETIONS") == "" {
			return 0, 0, errors.New("set JOB_COMPLETIONS to the Job's completions, which Kubernetes does not tell its pods")
		}
		return parseShard(index, get("JOB_COMPLETIONS"))
	}
	return 0, 0, errors.New("neither SLURM_ARRAY_TASK_ID nor JOB_COMPLETION_INDEX is set: give I/N")
}

// A shareFlag is a number from 0 to 1, or a percentage.
type shareFlag struct{ share **float64 }

func (f shareFlag) Type() string   { return "share" }
func (f shareFlag) String() string { return "" }

func (f shareFlag) Set(text string) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	share, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), ",", ".", 1), 64)
	if percent {
		share /= 100
	}
	if valid := err == nil && 0 <= share && share <= 1; !valid {
		return errors.New("give a share from 0 to 1, such as 0.2 or 20%")
	}
	*f.share = &share
	return nil
}

// A memoryFlag is a size such as 512MiB.
type memoryFlag struct{ bytes *int64 }

const (
	defaultMemory = 1 << 30
	leastMemory   = 1 << 20
)

func (f memoryFlag) Type() string   { return "size" }
func (f memoryFlag) String() string { return humanize.IBytes(uint64(*f.bytes)) }

func (f memoryFlag) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < leastMemory || n > math.MaxInt64/2 {
		return errors.New("give a size of at least 1MiB, such as 512MiB or 4GiB")
	}
	*f.bytes = int64(n)
	return nil
}

// A workersFlag also holds the Go runtime to that many cores, so that nothing else takes more.
type workersFlag struct{ workers *int }

func (f workersFlag) Type() string   { return "N" }
func (f workersFlag) String() string { return "" }

func (f workersFlag) Set(text string) (err error) {
	if *f.workers, err = strconv.Atoi(text); err != nil || *f.workers < 0 || *f.workers > 4096 {
		return errors.New("give a number from 1 to 4096, or 0 for every core")
	}
	if *f.workers > 0 && *f.workers < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(*f.workers)
	}
	return nil
}

func addWorkersFlag(c *cobra.Command, workers *int) {
	c.Flags().Var(workersFlag{workers}, "workers", "how many cores to use (default: all)")
}

func addIndexFlag(c *cobra.Command, index *string) {
	c.Flags().StringVar(index, "index", "", "the index's `folder`")
	_ = c.MarkFlagRequired("index") // the flag exists
}

func addPolicyFlag(c *cobra.Command, policy *string) {
	c.Flags().StringVar(policy, "policy", "", "a `preset` (draft, cautious, opt-in, retroactive) or a YAML file (default draft)")
	_ = c.RegisterFlagCompletionFunc("policy", cobra.FixedCompletions(configs.Presets(), cobra.ShellCompDirectiveDefault))
}

// limitHeap makes the collector work harder near the limit, unless the user has set one.
func limitHeap(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}

func limitRunHeap(workers int) {
	limitHeap(int64(224+128*cmp.Or(workers, runtime.GOMAXPROCS(0))) << 20)
}
