package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/robotsieve/robotsieve/configs"
	"github.com/robotsieve/robotsieve/storage"
)

// A shardFlag is I/N, auto/N or auto.
type shardFlag struct{ shard, shards *int }

func (f shardFlag) Type() string   { return "I/N" }
func (f shardFlag) String() string { return "" }

func (f shardFlag) Set(text string) (err error) {
	*f.shard, *f.shards, err = resolveShard(text, os.Getenv, os.Stderr)
	return err
}

// resolveShard tells notes when it takes the number of shards from a Slurm array, which may be a partial rerun.
func resolveShard(text string, get func(string) string, notes io.Writer) (shard, shards int, err error) {
	i, n, hasCount := strings.Cut(text, "/")
	if i != "auto" {
		return parseShard(i, n)
	}
	if hasCount {
		task := cmp.Or(get("SLURM_ARRAY_TASK_ID"), get("JOB_COMPLETION_INDEX"))
		if task == "" {
			return 0, 0, errNoTask
		}
		return parseShard(task, n)
	}

	shard, shards, err = shardFromEnvironment(get)
	if err == nil && get("SLURM_ARRAY_TASK_ID") != "" {
		_, _ = fmt.Fprintf(notes, "filter: shard %d/%d, taking this Slurm array for the whole job: "+
			"to rerun some tasks of a larger one, give --shard auto/N\n", shard, shards)
	}
	return shard, shards, err
}

func parseShard(i, n string) (shard, shards int, err error) {
	shard, errI := strconv.Atoi(strings.TrimSpace(i))
	shards, errN := strconv.Atoi(strings.TrimSpace(n))
	if errI != nil || errN != nil || shard < 0 || shard >= shards || shards > 1<<20 {
		return 0, 0, fmt.Errorf("%s/%s is no shard: give I/N with I from 0 to N-1, or auto", i, n)
	}
	return shard, shards, nil
}

var errNoTask = errors.New("neither SLURM_ARRAY_TASK_ID nor JOB_COMPLETION_INDEX is set: give I/N")

func shardFromEnvironment(get func(string) string) (shard, shards int, err error) {
	switch {
	case get("SLURM_ARRAY_TASK_ID") != "":
		return shardFromSlurm(get)
	case get("JOB_COMPLETION_INDEX") == "":
		return 0, 0, errNoTask
	case get("JOB_COMPLETIONS") == "":
		return 0, 0, errors.New("set JOB_COMPLETIONS to the Job's completions, which Kubernetes does not tell its pods")
	}
	return parseShard(get("JOB_COMPLETION_INDEX"), get("JOB_COMPLETIONS"))
}

// shardFromSlurm refuses an array that looks like a rerun of some tasks, whose count is not the job's.
func shardFromSlurm(get func(string) string) (shard, shards int, err error) {
	number := func(name string, otherwise int) int {
		n, err := strconv.Atoi(get("SLURM_ARRAY_TASK_" + name))
		if err != nil {
			return otherwise
		}
		return n
	}
	first := number("MIN", 0)
	step := max(number("STEP", 1), 1)
	count := number("COUNT", 0)
	last := first + (count-1)*step

	var doubt string
	switch {
	case count < 2:
		doubt = "has a single task"
	case number("MAX", last) != last:
		doubt = "has gaps"
	case first > 1:
		doubt = fmt.Sprintf("starts at %d", first)
	case step > 1:
		doubt = fmt.Sprintf("goes in steps of %d", step)
	default:
		return parseShard(strconv.Itoa(number("ID", -1)-first), strconv.Itoa(count))
	}
	return 0, 0, fmt.Errorf("this Slurm array %s, so it does not tell the number of shards: "+
		"give --shard auto/N, with the tasks numbered from 0 to N-1", doubt)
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

func (f memoryFlag) Type() string { return "size" }

func (f memoryFlag) String() string {
	if *f.bytes == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*f.bytes))
}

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

func (f workersFlag) Set(text string) error {
	workers, err := strconv.Atoi(text)
	if err != nil || workers < 0 || workers > 4096 {
		return errors.New("give a number from 1 to 4096, or 0 for every core")
	}

	*f.workers = workers
	if workers > 0 && workers < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(workers)
	}
	return nil
}

func addWorkersFlag(c *cobra.Command, workers *int) {
	c.Flags().Var(workersFlag{workers}, "workers", "how many cores to use (default: all)")
}

// A nameFlag is a file or folder. It refuses an unknown scheme before the command has made anything.
type nameFlag struct{ name *string }

func (f nameFlag) Type() string   { return "string" }
func (f nameFlag) String() string { return *f.name }

func (f nameFlag) Set(text string) error {
	*f.name = text
	return storage.CheckName(text)
}

func addIndexFlag(c *cobra.Command, index *string) {
	c.Flags().Var(nameFlag{index}, "index", "the index's `folder`")
	_ = c.MarkFlagRequired("index") // the flag exists
}

func addPolicyFlag(c *cobra.Command, policy *string) {
	c.Flags().StringVar(policy, "policy", "",
		"a `preset` (standard, draft, cautious, opt-in, retroactive, strict) or a YAML file (default standard)")
	completePresets(c)
}

func completePresets(c *cobra.Command) {
	presets := cobra.FixedCompletions(configs.Presets(), cobra.ShellCompDirectiveDefault)
	_ = c.RegisterFlagCompletionFunc("policy", presets) // the flag exists
}

func addFilesFromFlag(flags *pflag.FlagSet, list *string) {
	flags.StringVar(list, "files-from", "", "a `file` that lists the inputs, one a line")
}

func addRobotsFlags(flags *pflag.FlagSet, sources *[]string, fetchedAt *string) {
	flags.StringArrayVar(sources, "robots", nil,
		"a `source` of captures for a throw-away index, instead of --index; may be repeated")
	flags.StringVar(fetchedAt, "fetched-at", "", "the `time` of the captures in --robots that have none")
}
