"""Builds the programs and makes the data that compare.py needs, each when it is first asked for."""

import os
import random
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

REPOSITORY = Path(__file__).resolve().parent.parent

Command = Sequence[str | Path]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(command: Command, cwd: Path | None = None, **variables: str) -> str:
    """Returns what the command wrote to its standard error."""
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} ended with status {done.returncode}:\n{done.stderr}")
    return done.stderr


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def rewrite(file: Path, codec: str) -> None:
    """Gives a file the layout of pyarrow's defaults, as public corpora have, and documents FineWeb's score."""
    source = pq.ParquetFile(file)
    documents = "text" in source.schema_arrow.names
    schema = pa.schema([field.with_nullable(True) for field in source.schema_arrow])
    if documents:
        schema = schema.append(pa.field("language_score", pa.float64()))

    scores = random.Random(file.name)
    rewritten = file.with_suffix(".new")
    with pq.ParquetWriter(rewritten, schema, compression=codec) as writer:
        for number in range(source.num_row_groups):
            group = source.read_row_group(number)
            columns = group.columns
            if documents:
                columns.append(pa.array([scores.random() for _ in range(group.num_rows)]))
            writer.write_table(pa.table(columns, schema=schema))
    rewritten.replace(file)


@dataclass
class Workshop:
    root: Path
    codec: str

    @property
    def binary(self) -> Path:
        return self.root / "bin" / "filter"

    def build(self) -> None:
        say("building")
        remove(self.root / "indexes")  # those of an earlier build
        run(
            ["go", "build", "-o", f"{self.binary.parent}/", "./cmd/filter", "./internal/testutil/synth/gendata"],
            REPOSITORY,
        )

    def once(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder gets its name only when it is whole, so that an interrupted one is never used."""
        folder = self.root / name
        if folder.exists():
            return folder

        say(f"making {name}")
        partial = folder.with_name(folder.name + ".partial")
        remove(partial)
        make(partial)
        partial.rename(folder)
        return folder

    def generate(self, folder: Path, scale: float, *flags: str) -> None:
        run([self.binary.with_name("gendata"), f"-scale={scale}", *flags, folder])

    def corpus(self, part: str, scale: float) -> Path:
        """Part is text or urls."""

        def make(folder: Path) -> None:
            self.generate(folder, scale, f"-parts={part}")
            for file in sorted((folder / part).glob("*.parquet")):
                rewrite(file, self.codec)

        return self.once(f"data/{part}-{scale:g}-{self.codec}", make) / part

    def lines(self, scale: float) -> Path:
        """Half of the documents, as JSON Lines with zstd at its default level."""

        def make(folder: Path) -> None:
            (folder / "lines").mkdir(parents=True)
            for file in sorted(self.corpus("text", scale).glob("*.parquet"))[::2]:
                target = folder / "lines" / f"{file.stem}.jsonl.zst"
                duckdb.execute("COPY (FROM read_parquet($1)) TO $2 (FORMAT json)", [str(file), str(target)])

        return self.once(f"data/lines-{scale:g}", make) / "lines"

    def small_files(self, scale: float) -> Path:
        """A quarter of the documents, ten to a file."""

        def make(folder: Path) -> None:
            rows = pq.read_table(min(self.corpus("text", scale).glob("*.parquet")))
            for number in range(rows.num_rows // 10):
                file = folder / f"{number // 1000:02}" / f"{number:05}.parquet"
                file.parent.mkdir(parents=True, exist_ok=True)
                pq.write_table(rows.slice(10 * number, 10), file, compression=self.codec)

        return self.once(f"data/small-{scale:g}-{self.codec}", make)

    def captures(self, scale: float, opt_outs: float) -> Path:
        def make(folder: Path) -> None:
            self.generate(folder, scale, "-parts=snapshots,parsed", f"-opt-outs={opt_outs}")
            rewrite(folder / "parsed" / "timeline.parquet", "snappy")

        return self.once(f"data/captures-{scale:g}-{opt_outs:g}", make)

    def index(self, scale: float, opt_outs: float) -> Path:
        snapshots = self.captures(scale, opt_outs) / "snapshots.parquet"
        return self.once(
            f"indexes/{scale:g}-{opt_outs:g}",
            lambda folder: run([self.binary, "index", "add", "--index", folder, snapshots]),
        )

    def index_with_pages(self, scale: float, opt_outs: float) -> Path:
        """The index, and a fetch of each of the URLs."""

        def make(folder: Path) -> None:
            shutil.copytree(self.index(scale, opt_outs), folder)
            self.generate(folder, scale, "-pages")

        return self.once(f"indexes/pages-{scale:g}-{opt_outs:g}", make)
