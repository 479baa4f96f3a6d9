"""Times robotsieve beside DuckDB and Polars on generated data, and checks that all three drop the same rows.

It needs Go, and Python with duckdb, polars and pyarrow. The table goes to standard output, as Markdown.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import agreement
from peers import PEERS
from workshop import Command, Workshop, remove, run, say

US = "robotsieve"
USUAL, FEW = 0.08, 0.01  # shares of opt-outs
OUTPUTS = {"text": "kept,verdicts", "urls": "verdicts"}
TITLES = {"text": "documents", "urls": "URLs"}

# A contender gives the commands that write to a folder.
Contender = Callable[[Path], list[Command]]


@dataclass
class Row:
    job: str
    ours: str
    beside: str = ""
    ratio: str = ""

    def __str__(self) -> str:
        return f"| {self.job} | {self.ours} | {self.beside} | {self.ratio} |"


def seconds(duration: float) -> str:
    return f"{duration:.2f} s"


def time_once(commands: list[Command]) -> float:
    os.sync()  # so that no run waits for the writes of the one before
    start = time.perf_counter()
    for command in commands:
        run(command)
    return time.perf_counter() - start


@dataclass
class Comparison:
    shop: Workshop
    scale: float
    repeats: int
    outputs: Path

    def ours(self, part: str, *flags: str, write: str = "", opt_outs: float = USUAL, times: int = 1) -> Contender:
        corpus = self.shop.corpus(part, self.scale * times)
        index = self.shop.index(self.scale * times, opt_outs)
        command: list[str | Path] = [self.shop.binary, "run", "--index", index]
        command += ["--write", write or OUTPUTS[part], *flags]
        if "--policy" not in flags:
            command += ["--policy", "draft"]  # the peers look at the token alone
        return lambda out: [[*command, "--out", out, corpus]]

    def peer(self, name: str, part: str, opt_outs: float) -> Contender:
        script = Path(__file__).with_name("peers.py")
        corpus = self.shop.corpus(part, self.scale)
        parsed = self.shop.captures(self.scale, opt_outs) / "parsed"
        return lambda out: [[sys.executable, script, name, corpus, parsed, self.shop.codec, out]]

    def clear(self) -> None:
        remove(self.outputs)
        self.outputs.mkdir()

    def race(self, contenders: dict[str, Contender]) -> dict[str, float]:
        """Runs them in turn, and returns the median times. The outputs of the last round stay."""
        times: dict[str, list[float]] = {name: [] for name in contenders}
        self.clear()
        for _ in range(self.repeats):
            for name, contender in contenders.items():
                # The first to write after a removal is faster than the next, so every run follows a removal.
                remove(self.outputs / name)
                times[name].append(time_once(contender(self.outputs / name)))
            say("  " + ", ".join(f"{name} {seconds(taken[-1])}" for name, taken in times.items()))
        return {name: statistics.median(taken) for name, taken in times.items()}

    def against_peers(self, part: str, opt_outs: float) -> Row:
        peers = {name: self.peer(name, part, opt_outs) for name in PEERS}
        times = self.race(peers | {US: self.ours(part, opt_outs=opt_outs)})
        for name in PEERS:
            agreement.check(self.shop.corpus(part, self.scale), self.outputs / US, self.outputs / name)

        rows = json.loads((self.outputs / US / "report" / "summary.json").read_bytes())["rows"]
        share = rows["dropped"] / rows["read"]
        return Row(
            f"{rows['read']:,} {TITLES[part]}, `{OUTPUTS[part]}`, the same {share:.1%} dropped by all",
            seconds(times[US]),
            ", ".join(f"{name} {seconds(times[name])}" for name in PEERS),
            f"{min(times[name] for name in PEERS) / times[US]:.2f} times as fast",
        )

    def as_long(self, job: str, ours: Contender, name: str, other: Contender) -> Row:
        times = self.race({"baseline": other, US: ours})
        ratio = times[US] / times["baseline"]
        return Row(job, seconds(times[US]), f"{name}, {seconds(times['baseline'])}", f"{ratio:.2f} times as long")

    def annotated(self) -> Row:
        corpus = self.shop.corpus("text", self.scale)
        ours = self.ours("text", write="annotated")
        return self.as_long(
            "documents, `annotated`", ours, "`cp -r` and `sync`", lambda out: [["cp", "-r", corpus, out], ["sync"]]
        )

    def retroactive(self) -> Row:
        ours = self.ours("urls", "--policy", "retroactive")
        return self.as_long("URLs under `retroactive`", ours, "`draft`", self.ours("urls"))

    def tenfold(self) -> Row:
        job = "ten times the URLs and the index"
        return self.as_long(job, self.ours("urls", times=10), "the usual size", self.ours("urls"))

    def workers(self) -> Row:
        times = self.race({"one": self.ours("text", "--workers", "1"), "two": self.ours("text", "--workers", "2")})
        ratio = times["one"] / times["two"]
        beside = f"one worker, {seconds(times['one'])}"
        return Row("documents, two workers", seconds(times["two"]), beside, f"{ratio:.2f} times as fast")

    def largest_heap(self, part: str) -> str:
        """Go prints the heap at the start and the end of each collection, and then what is live."""
        self.clear()
        (command,) = self.ours(part)(self.outputs / US)
        sizes = re.findall(r"\d+->(\d+)->\d+ MB", run(command, GODEBUG="gctrace=1"))
        if not sizes:
            return "no collection"
        return f"{max(map(int, sizes))} MiB"

    def heap(self) -> Row:
        return Row("heap", ", ".join(f"{self.largest_heap(part)} on the {title}" for part, title in TITLES.items()))


JOBS: dict[str, Callable[[Comparison], Row]] = {
    "documents": lambda comparison: comparison.against_peers("text", USUAL),
    "few-dropped": lambda comparison: comparison.against_peers("text", FEW),
    "urls": lambda comparison: comparison.against_peers("urls", USUAL),
    "annotated": Comparison.annotated,
    "retroactive": Comparison.retroactive,
    "workers": Comparison.workers,
    "heap": Comparison.heap,
    "tenfold": Comparison.tenfold,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)} (default: all but tenfold)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the origins and the rows (default: 1)")
    parser.add_argument("--repeats", type=int, default=3, help="runs that a time is the median of (default: 3)")
    parser.add_argument("--zstd", action="store_true", help="compress the corpus with zstd rather than snappy")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the data here, and use what is there already")
    args = parser.parse_args()

    for job in args.jobs:
        if job not in JOBS:
            parser.error(f"there is no job {job!r}: choose among {', '.join(JOBS)}")
    if args.repeats < 1:
        parser.error("--repeats must be 1 or more")
    if not args.scale >= 0.001:
        parser.error("--scale must be 0.001 or more")
    args.jobs = args.jobs or [job for job in JOBS if job != "tenfold"]
    return args


def main() -> None:
    args = arguments()
    with ExitStack() as stack:
        root = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shop = Workshop(root.resolve() / "robotsieve-bench", "zstd" if args.zstd else "snappy")
        shop.build()
        comparison = Comparison(shop, args.scale, args.repeats, shop.root / "outputs")

        print(Row("Job", US, "Beside", "Ratio"))
        print("|---|---|---|---|", flush=True)
        for job in args.jobs:
            say(f"{job}:")
            print(JOBS[job](comparison), flush=True)
        remove(comparison.outputs)


if __name__ == "__main__":
    main()
