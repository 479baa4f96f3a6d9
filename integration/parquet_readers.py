"""Filter Parquet files of four libraries, and read the outputs back in each: parquet_readers.py FILTER FOLDER."""

import json
import subprocess
import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

SIZES = ["small", "medium", "large", "huge"]

# The type and the values of each column.
Columns = dict[str, tuple[str, list[str]]]


def is_kept(row: int) -> bool:
    return row >= 10 and row % 7 != 3


def frame(rows: int) -> pd.DataFrame:
    """Categories whose values differ between row groups, and between the rows that stay and those that leave."""
    numbers = range(rows)
    sizes = ["medium" if not is_kept(n) else ["huge", "small", "large"][n * 3 // rows] for n in numbers]
    return pd.DataFrame(
        {
            "url": [f"https://{'ok' if is_kept(n) else 'no'}.example/{n}" for n in numbers],
            "date": "2026-11-20T00:00:00Z",
            "size": pd.Categorical(sizes, SIZES, ordered=True),
            "left_null": pd.Categorical([None if is_kept(n) else "secret" for n in numbers]),
            "many": pd.Categorical([f"value {n * 7 % 300}" if n % 11 else None for n in numbers]),
            "count": pd.array([n if n % 5 else None for n in numbers], "Int64"),
            "score": [n / 4 for n in numbers],
            "flag": [n % 3 == 0 for n in numbers],
            "seen": pd.to_datetime([n * 10**9 for n in numbers], utc=True),
        }
    )


def write(folder: Path) -> None:
    small = frame(400)
    for codec in ("snappy", "zstd", "gzip", "lz4", "brotli"):
        small.to_parquet(folder / f"pyarrow-{codec}.parquet", row_group_size=50, compression=codec)
    small.to_parquet(folder / "pyarrow-v2.parquet", row_group_size=50, data_page_version="2.0")
    small.to_parquet(folder / "fastparquet.parquet", engine="fastparquet", row_group_offsets=50)
    polars = pl.from_pandas(small).with_columns(pl.col("size").cast(pl.String).cast(pl.Enum(SIZES)))
    polars.write_parquet(folder / "polars.parquet", row_group_size=50)
    duckdb.from_df(small).write_parquet(str(folder / "duckdb.parquet"))

    table = pa.Table.from_pandas(small)
    newer = {
        "price": pa.array([Decimal("1.50")] * 400, pa.decimal32(5, 2)),
        "view": pa.array(["a"] * 400, pa.string_view()),
        "id": pa.array([bytes(range(16))] * 400, pa.uuid()),
        "sizes": pa.ListArray.from_arrays(list(range(401)), table["size"].combine_chunks()),
    }
    for name, column in newer.items():
        table = table.append_column(name, column)
    pq.write_table(table, folder / "newer-types.parquet", row_group_size=50)


def by_pyarrow(path: Path) -> Columns:
    table = pq.read_table(path)
    return {name: (str(table[name].type), list(map(repr, table[name].to_pylist()))) for name in table.column_names}


def by_polars(path: Path) -> Columns:
    return {column.name: (str(column.dtype), list(map(repr, column))) for column in pl.read_parquet(path)}


def by_duckdb(path: Path) -> Columns:
    relation = duckdb.read_parquet(str(path))
    values = zip(*relation.project("columns(*)::varchar").fetchall(), strict=True)
    columns = zip(relation.columns, relation.types, values, strict=True)
    return {name: (str(kind), list(column)) for name, kind, column in columns}


def by_fastparquet(path: Path) -> Columns:
    table = pd.read_parquet(path, engine="fastparquet")
    return {name: (str(table[name].dtype), list(map(repr, table[name]))) for name in table.columns}


def check_rows(read: Callable[[Path], Columns], source: Path, out: Path) -> None:
    original = read(source)
    outputs: dict[str, Callable[[int], bool]] = {
        "kept": is_kept,
        "dropped": lambda row: not is_kept(row),
        "annotated": lambda _: True,
    }
    for kind, has in outputs.items():
        got = read(out / kind / source.name)
        assert ("robots_keep" in got) == (kind == "annotated"), (read.__name__, kind, source.name)
        for name, (column_type, values) in original.items():
            want = (column_type, [value for row, value in enumerate(values) if has(row)])
            assert got[name] == want, (read.__name__, kind, source.name, name, got[name], want)


def check_order(source: Path, out: Path) -> None:
    for kind, want in (("kept", ["small", "large", "huge"]), ("dropped", ["medium"]), ("annotated", SIZES)):
        for engine in ("pyarrow", "fastparquet"):
            before = pd.read_parquet(source, engine=engine, columns=["size"])["size"]
            if before.dtype == "category":
                after = pd.read_parquet(out / kind / source.name, engine=engine, columns=["size"])["size"]
                assert list(after.cat.categories) == want, (engine, kind, source.name, after.dtype)
                assert after.cat.ordered == before.cat.ordered, (engine, kind, source.name)


def main(binary: str, folder: Path) -> None:
    corpus, out, robots = folder / "corpus", folder / "out", folder / "robots.jsonl"
    corpus.mkdir()
    pd.set_option("future.infer_string", False)  # fastparquet cannot write strings that are held in Arrow arrays
    write(corpus)
    refusal = "User-agent: __usage_ai-training\nDisallow: /\n"
    capture = {"url": "https://no.example/robots.txt", "fetched_at": "2026-11-01", "status": 200, "body": refusal}
    robots.write_text(json.dumps(capture) + "\n")
    command = [binary, "run", "--robots", str(robots), "--write", "kept,dropped,annotated", "--out", str(out)]
    subprocess.run([*command, str(corpus)], check=True)

    for source in sorted(corpus.iterdir()):
        for read in (by_pyarrow, by_polars, by_duckdb):
            check_rows(read, source, out)
        if source.stem == "pyarrow-v2":
            continue  # fastparquet crashes on this input itself
        check_rows(by_fastparquet, source, out)
        if source.name.startswith(("pyarrow", "fastparquet")):
            check_order(source, out)
    print("every reader agrees")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
