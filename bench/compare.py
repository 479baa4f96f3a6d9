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
from dataclasses import dataclass, replace
from pathlib import Path

import agreement
from peers import PEERS
from workshop import Command, Workshop, remove, run, say

US = "robotsieve"
USUAL, FEW = 0.08, 0.01  # shares of opt-outs
OUTPUTS = {"text": "kept,verdicts", "urls": "verdicts", "lines": "kept,verdicts", "small": "kept,verdicts"}
TITLES = {"text": "documents", "urls": "URLs", "lines": "lines of JSON with zstd"}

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


def bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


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

    def corpus(self, part: str) -> Path:
        if part == "lines":
            return self.shop.lines(self.scale)
        if part == "small":
            return self.shop.small_files(self.scale)
        return self.shop.corpus(part, self.scale)

    def index(self, opt_outs: float = USUAL) -> Path:
        return self.shop.index(self.scale, opt_outs)

    def ours(self, part: str, *flags: str, write: str = "", index: Path | None = None) -> Contender:
        corpus = self.corpus(part)
        command: list[str | Path] = [self.shop.binary, "run", "--index", index or self.index()]
        command += ["--write", write or OUTPUTS[part], *flags]
        if "--policy" not in flags:
            command += ["--policy", "draft"]  # the peers look at the token alone
        return lambda out: [[*command, "--out", out, corpus]]

    def peer(self, name: str, part: str, opt_outs: float) -> Contender:
        script = Path(__file__).with_name("peers.py")
        corpus = self.corpus(part)
        parsed = self.shop.captures(self.scale, opt_outs) / "parsed"
        return lambda out: [[sys.executable, script, name, corpus, parsed, self.shop.codec, out]]

    def clear(self) -> None:
        remove(self.outputs)
        self.outputs.mkdir()

    def race(self, contenders: dict[str, Contender], before: Contender | None = None) -> dict[str, float]:
        """Runs them in turn, and returns the median times. The outputs of the last round stay.

        The commands of before prepare robotsieve's folder, and are not timed.
        """
        times: dict[str, list[float]] = {name: [] for name in contenders}
        self.clear()
        for _ in range(self.repeats):
            for name, contender in contenders.items():
                # The first to write after a removal is faster than the next, so every run follows a removal.
                remove(self.outputs / name)
                if before and name == US:
                    time_once(before(self.outputs / name))
                times[name].append(time_once(contender(self.outputs / name)))
            say("  " + ", ".join(f"{name} {seconds(taken[-1])}" for name, taken in times.items()))
        return {name: statistics.median(taken) for name, taken in times.items()}

    def against_peers(self, part: str, opt_outs: float = USUAL) -> Row:
        names = ["DuckDB"] if part == "lines" else list(PEERS)
        peers = {name: self.peer(name, part, opt_outs) for name in names}
        times = self.race(peers | {US: self.ours(part, index=self.index(opt_outs))})
        for name in names:
            agreement.check(self.corpus(part), self.outputs / US, self.outputs / name)

        rows = json.loads((self.outputs / US / "report" / "summary.json").read_bytes())["rows"]
        share = rows["dropped"] / rows["read"]
        return Row(
            f"{rows['read']:,} {TITLES[part]}, `{OUTPUTS[part]}`, the same {share:.1%} dropped by all",
            f"{seconds(times[US])}; {self.sizes(part, 1 - share)}",
            ", ".join(f"{name} {seconds(times[name])}" for name in names),
            f"{min(times[name] for name in names) / times[US]:.2f} times as fast",
        )

    def sizes(self, part: str, kept_share: float) -> str:
        out = self.outputs / US
        if part == "urls":
            return f"`.work` is {bytes_in(out / '.work') / bytes_in(out / 'verdicts'):.2f} times the verdicts"
        ratio = bytes_in(out / "kept") / (kept_share * bytes_in(self.corpus(part)))
        return f"`kept` is {ratio:.2f} times its share of the input"

    def as_long(self, job: str, ours: Contender, name: str, other: Contender, before: Contender | None = None) -> Row:
        times = self.race({"baseline": other, US: ours}, before)
        ratio = times[US] / times["baseline"]
        return Row(job, seconds(times[US]), f"{name}, {seconds(times['baseline'])}", f"{ratio:.2f} times as long")

    def against_copy(self, job: str, part: str, write: str = "") -> Row:
        corpus = self.corpus(part)
        ours = self.ours(part, write=write)
        return self.as_long(job, ours, "`cp -r` and `sync`", lambda out: [["cp", "-r", corpus, out], ["sync"]])

    def policy(self, name: str) -> Row:
        return self.as_long(f"URLs under `{name}`", self.ours("urls", "--policy", name), "`draft`", self.ours("urls"))

    def pages(self) -> Row:
        index = self.shop.index_with_pages(self.scale, USUAL)
        ours = self.ours("urls", "--policy", "standard", index=index)
        return self.as_long("URLs under `standard`, each with a page in the index", ours, "`draft`", self.ours("urls"))

    def verify(self) -> Row:
        command: Command = [self.shop.binary, "verify", "--index", self.index()]
        job = self.ours("urls")
        return self.as_long("`verify --index` of the URLs", lambda out: [[*command, out]], "the run", job, before=job)

    def update(self) -> Row:
        update = self.ours("urls", "--policy", "standard", "--update")
        fresh = self.ours("urls", "--policy", "standard")
        job = "`--update` of the URLs from `draft` to `standard`"
        return self.as_long(job, update, "a fresh run", fresh, before=self.ours("urls"))

    def evidence(self) -> Row:
        ours = self.ours("text", write="kept,verdicts,evidence")
        return self.as_long("documents, with `evidence`", ours, "without", self.ours("text"))

    def tenfold(self) -> Row:
        return replace(self, scale=10 * self.scale).against_peers("urls")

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
        sizes = [f"{self.largest_heap(part)} on the {TITLES[part]}" for part in ("text", "urls")]
        return Row("largest heap", ", ".join(sizes))


JOBS: dict[str, Callable[[Comparison], Row]] = {
    "documents": lambda comparison: comparison.against_peers("text"),
    "few-dropped": lambda comparison: comparison.against_peers("text", FEW),
    "lines": lambda comparison: comparison.against_peers("lines"),
    "urls": lambda comparison: comparison.against_peers("urls"),
    "annotated": lambda comparison: comparison.against_copy("documents, `annotated`", "text", "annotated"),
    "small-files": lambda comparison: comparison.against_copy("documents in files of ten rows", "small"),
    "standard": lambda comparison: comparison.policy("standard"),
    "retroactive": lambda comparison: comparison.policy("retroactive"),
    "pages": Comparison.pages,
    "verify": Comparison.verify,
    "update": Comparison.update,
    "evidence": Comparison.evidence,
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
