"""Run robotsieve on a Spark cluster.

    spark-submit driver.py --binary ./filter --shards 200 \\
        --index s3://bucket/idx --source cc:CC-MAIN-2026-47 \\
        --out s3://bucket/out --input s3://bucket/corpus/ --run-flags="--policy cautious"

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


def run_task(binary: str, arguments: list[str]) -> None:
    """Run the shipped binary on an executor, and fail the task with its last words."""
    path = Path(SparkFiles.get(binary))
    path.chmod(0o755)
    # Under YARN, HOME may be unwritable. Spark removes this folder when the application ends.
    cache = Path(SparkFiles.getRootDirectory()) / "robotsieve-cache"
    command = [str(path), *with_cache(cache, arguments)]
    done = subprocess.run(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, check=False)
    if done.returncode != 0:
        words = done.stderr[-4000:].decode(errors="replace")
        raise RuntimeError(f"filter {shlex.join(arguments)} ended with status {done.returncode}:\n{words}")


def run_shards(spark: SparkContext, binary: Path, shards: int, arguments: list[str]) -> None:
    workers = spark.getConf().get("spark.task.cpus", "1")
    tasks = [[*arguments, f"--shard={i}/{shards}", f"--workers={workers}"] for i in range(shards)]
    name = binary.name
    spark.parallelize(tasks, shards).foreach(lambda task: run_task(name, task))


def run_here(binary: Path, arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="robotsieve-") as cache:
        status = subprocess.run([binary, *with_cache(Path(cache), arguments)], check=False).returncode
    if status != 0:
        sys.exit(status)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, required=True, help="a filter binary for the executors' system")
    parser.add_argument("--shards", type=int, required=True, help="the number of tasks in each stage")
    parser.add_argument("--index", required=True)
    parser.add_argument("--source", action="append", default=[], help="captures to add first; may be repeated")
    parser.add_argument("--input", action="append", default=[], help="the corpus; may be repeated")
    parser.add_argument("--out")
    parser.add_argument("--flags", type=shlex.split, default=[], help="more flags for every command")
    parser.add_argument("--index-flags", type=shlex.split, default=[], help="more flags for filter index add")
    parser.add_argument("--run-flags", type=shlex.split, default=[], help="more flags for filter run")
    args = parser.parse_args()
    if args.shards < 1 or not (args.source or args.input) or bool(args.input) != bool(args.out):
        parser.error("give at least one shard, and --source, or --input with --out, or both")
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
        if args.input:
            run_shards(spark, binary, args.shards, ["run", *common, f"--out={args.out}", *args.run_flags, *args.input])
    if args.input:
        run_here(binary, ["report", *args.flags, args.out])


if __name__ == "__main__":
    main()
