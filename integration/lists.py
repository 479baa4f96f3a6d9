"""Filters lists of URLs and partitioned folders as pyarrow writes them. Usage: lists.py FILTER ROBOTS DIR"""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq

ALLOWED = "https://wiki.example/"
REFUSED = "https://news.example/"
LISTS: list[list[str | None] | None] = [[ALLOWED, None, REFUSED], [], None, [None, ALLOWED], [REFUSED]] * 8000
KEEP = [REFUSED not in (urls or []) for urls in LISTS]


def table() -> pa.Table:
    structs = [None if urls is None else [{"n": 1, "url": url} if url else None for url in urls] for urls in LISTS]
    return pa.table(
        {
            "plain": LISTS,
            "large": pa.array(LISTS, pa.large_list(pa.large_string())),
            "fixed": pa.array([((urls or []) + [None] * 3)[:3] for urls in LISTS], pa.list_(pa.string(), 3)),
            "nested": [{"lists": [None, urls, []]} for urls in LISTS],
            "structs": structs,
            "text": [json.dumps(row) for row in structs],
        }
    )


def check(binary: str, robots: str, corpus: Path, column: str, files: int) -> None:
    out = corpus.parent / f"out-{column}"
    job = ["--robots", robots, "--out", str(out), "--write", "verdicts", "--url-column", column, str(corpus)]
    subprocess.run([binary, "run", *job], check=True)
    written = list((out / "verdicts").rglob("*.parquet"))
    assert len(written) == files, written
    for path in written:
        assert pq.ParquetFile(path).read()["robots_keep"].to_pylist() == KEEP, (column, path)


def main(binary: str, robots: str, folder: str) -> None:
    rows = table()
    corpus = Path(folder) / "corpus"
    timed = rows.append_column("date", pa.array(["2026-12-01 10:00:00"] * len(rows)))
    pq.write_to_dataset(timed, corpus, partition_cols=["date"], use_threads=False)
    partition = next(corpus.iterdir())
    pq.write_table(rows, partition / "older.parquet", use_compliant_nested_type=False, use_dictionary=False)
    pq.write_table(rows, partition / "v2.parquet", data_page_version="2.0", data_page_size=900)
    feather.write_feather(rows, partition / "ipc.arrow", chunksize=7001)

    columns = ["plain", "large", "fixed", "nested.lists", "structs.url", "text.url"]
    for column in columns:
        check(binary, robots, corpus, column, files=4)
    print(len(columns), "columns agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
