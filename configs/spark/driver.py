"""Run robotsieve on a Spark cluster.

    spark-submit driver.py --binary ./filter --shards 200 \\
        --index s3://bucket/idx --fetch --fetch-shards 8 --fetch-flags="--cc-base s3://commoncrawl" \\
        --out s3://bucket/out --input s3://bucket/corpus/ --run-flags="--policy cautious"

The stages are: add each --source to the index, fetch what the corpus still
lacks, run, and report. The fetch takes the policy and the corpus's columns from
--run-flags. Its shards divide each service's rate among them, so give no more
--fetch-shards than can run at once. More than one helps only with
s3://commoncrawl and with live.

Spark ships the binary, and schedules and retries the shards. A shard that runs
twice does no harm. Every path must be one that all executors can reach.

The binary runs outside the JVM, so YARN and Kubernetes count it against
spark.executor.memoryOverhead. Allow 2 GiB for each task that an executor runs
at once: with four, spark-submit --conf spark.executor.memoryOverhead=8g
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark import SparkConf, SparkContext, SparkFiles

# The flags of filter run that decide what evidence it needs, and so go to filter fetch too.
SHARED_OPTIONS = ("policy", "files-from", "url-column", "time-column", "time-format", "assume-time", "csv-escape")
SHARED_SWITCHES = ("time-from-crawl", "skip-bad")


def shared_with_fetch(run_flags: list[str]) -> list[str]:
    shared: list[str] = []
    words = iter(run_flags)
    for word in words:
        name, equals, _ = word.removeprefix("--").partition("=")
        if not word.startswith("--") or name not in SHARED_OPTIONS + SHARED_SWITCHES:
            continue
        shared.append(word)
        if name in SHARED_OPTIONS and not equals:
            shared.append(next(words, ""))
    return shared


def has_flag(flags: list[str], name: str) -> bool:
    return any(word.partition("=")[0] == name for word in flags)


def with_cache(cache: Path, arguments: list[str]) -> list[str]:
    """Put our --cache-dir first, so that one among the user's flags wins."""
    return [f"--cache-dir={cache}", *arguments]


def warn_of_small_overhead(conf: SparkConf) -> None:
    in_containers = conf.get("spark.master", "").startswith(("yarn", "k8s"))
    is_set = conf.contains("spark.executor.memoryOverhead") or conf.contains("spark.executor.memoryOverheadFactor")
    if in_containers and not is_set:
        print(
            "warning: spark.executor.memoryOverhead is not set, so executors may be killed for the binary's memory: "
            "allow 2 GiB for each task that an executor runs at once",
            file=sys.stderr,
        )


def run_task(binary: str, arguments: list[str]) -> str:
    """Run the shipped binary on an executor. Return its result, or fail the task with its last words."""
    path = Path(SparkFiles.get(binary))
    path.chmod(0o755)
    # Under YARN, HOME may be unwritable. Spark removes this folder when the application ends.
    cache = Path(SparkFiles.getRootDirectory()) / "robotsieve-cache"
    command = [str(path), *with_cache(cache, arguments)]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode != 0:
        words = done.stderr[-4000:].decode(errors="replace")
        raise RuntimeError(f"filter {shlex.join(arguments)} ended with status {done.returncode}:\n{words}")
    return done.stdout.decode(errors="replace")


def run_shards(spark: SparkContext, binary: Path, shards: int, arguments: list[str]) -> list[str]:
    workers = spark.getConf().get("spark.task.cpus", "1")
    tasks = [[*arguments, f"--shard={i}/{shards}", f"--workers={workers}"] for i in range(shards)]
    name = binary.name
    results: list[str] = spark.parallelize(tasks, shards).map(lambda task: run_task(name, task)).collect()
    return results


def run_here(binary: Path, arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="robotsieve-") as cache:
        status = subprocess.run([binary, *with_cache(Path(cache), arguments)], check=False).returncode
    if status != 0:
        sys.exit(status)


def fetch(spark: SparkContext, binary: Path, common: list[str], args: argparse.Namespace) -> None:
    flags = [*common, f"--from={args.fetch}", *shared_with_fetch(args.run_flags), *args.fetch_flags]
    for result in run_shards(spark, binary, args.fetch_shards, ["fetch", *flags, *args.input]):
        print(result, end="", file=sys.stderr)
    # Shards never compact, and each has left layers of its own.
    if args.fetch_shards > 1:
        compact = ["index", "compact", *common]
        name = binary.name
        spark.parallelize([compact], 1).map(lambda task: run_task(name, task)).collect()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, required=True, help="a filter binary for the executors' system")
    parser.add_argument("--shards", type=int, required=True, help="the number of tasks in each stage but the fetch")
    parser.add_argument("--index", required=True)
    parser.add_argument("--source", action="append", default=[], help="captures to add first; may be repeated")
    parser.add_argument("--fetch", nargs="?", const="cc", metavar="FROM", help="fetch from cc, or from cc,wayback,live")
    parser.add_argument("--fetch-shards", type=int, default=1, help="the number of tasks that fetch (default 1)")
    parser.add_argument("--input", action="append", default=[], help="the corpus; may be repeated")
    parser.add_argument("--out")
    parser.add_argument("--flags", type=shlex.split, default=[], help="more flags for every command")
    parser.add_argument("--index-flags", type=shlex.split, default=[], help="more flags for filter index add")
    parser.add_argument("--fetch-flags", type=shlex.split, default=[], help="more flags for filter fetch")
    parser.add_argument("--run-flags", type=shlex.split, default=[], help="more flags for filter run")
    args = parser.parse_args()
    if args.shards < 1 or not (args.source or args.input) or bool(args.input) != bool(args.out):
        parser.error("give at least one shard, and --source, or --input with --out, or both")
    if args.fetch and (args.fetch_shards < 1 or not args.input):
        parser.error("--fetch needs --input, and at least one of --fetch-shards")
    if not args.fetch and (args.fetch_flags or args.fetch_shards != 1):
        parser.error("--fetch-flags and --fetch-shards go with --fetch")
    names_policy = has_flag(args.run_flags + args.fetch_flags, "--policy")
    if args.fetch and has_flag(args.run_flags, "--config") and not names_policy:
        parser.error("the fetch reads no --config file: give its --policy, and any column flags, in --run-flags too")
    return args


def main() -> None:
    args = parse_arguments()
    binary: Path = args.binary.resolve()
    common = [f"--index={args.index}", *args.flags]
    with SparkContext(conf=SparkConf().setIfMissing("spark.app.name", "robotsieve")) as spark:
        warn_of_small_overhead(spark.getConf())
        spark.addFile(str(binary))
        if args.source:
            run_shards(spark, binary, args.shards, ["index", "add", *common, *args.index_flags, *args.source])
            run_shards(spark, binary, args.shards, ["index", "merge", *common])
            run_here(binary, ["index", "merge", *common])
        if args.fetch:
            fetch(spark, binary, common, args)
        if args.input:
            run_shards(spark, binary, args.shards, ["run", *common, f"--out={args.out}", *args.run_flags, *args.input])
    if args.input:
        run_here(binary, ["report", *args.flags, args.out])


if __name__ == "__main__":
    main()
