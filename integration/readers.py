"""Check robotsieve's files with pyarrow and DuckDB. The Go tests beside this file run it."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

KEEPS: dict[str, Callable[[int], bool]] = {
    "third": lambda row: row % 3 != 1,
    "all": lambda _: True,
    "late": lambda row: row >= 5,
}


def read(path: Path) -> pa.Table:
    start = path.read_bytes()[:4]
    if start == b"PAR1":
        return pq.ParquetFile(path, page_checksum_verification=True, coerce_int96_timestamp_unit="ms").read()
    return (pa.ipc.open_file(path) if start == b"ARRO" else pa.ipc.open_stream(path)).read_all()


def rows(table: pa.Table) -> list[str]:
    """Spell each row, so that NaN equals NaN. Times may be out of Python's range."""
    table.validate(full=True)
    columns = [c.cast(pa.int64()) if pa.types.is_timestamp(c.type) else c for c in table.columns]
    try:
        values = [c.to_pylist() for c in columns]
    except (OverflowError, ValueError):
        values = [[c.slice(i, 1).combine_chunks().to_string() for i in range(len(c))] for c in columns]
    return [repr(row) for row in zip(*values, strict=True)]


def check_copy(original: pa.Table, want: list[str], folder: Path) -> None:
    keep = KEEPS[folder.name.split("-")[0]]
    for name, wanted in (("kept", True), ("dropped", False)):
        table = read(folder / name)
        assert table.schema.equals(original.schema, check_metadata=True), (folder, table.schema)
        assert rows(table) == [text for row, text in enumerate(want) if keep(row) == wanted], folder / name
    for row in range(len(want)):
        if f"secret-{row:04}" in want[row] and not keep(row):
            assert f"secret-{row:04}".encode() not in (folder / "kept").read_bytes(), (folder, row)
    annotated, width = read(folder / "annotated"), original.num_columns
    assert annotated.schema.types[:width] == original.schema.types, (folder, annotated.schema)
    assert rows(annotated.select(range(width))) == want, folder / "annotated"
    assert annotated["added_row"].to_pylist() == list(range(len(want))), folder
    assert annotated["added_text"].to_pylist() == [None if row % 2 else "even" for row in range(len(want))], folder


def copies(originals: Path, outputs: Path) -> None:
    files = sorted(outputs.iterdir())
    for file in files:
        original = read(originals / file.name)
        want = rows(original)
        for folder in file.iterdir():
            check_copy(original, want, folder)
    print(len(files), "files agree")


def write(folder: Path) -> None:
    """Write one table in the ways that keep most of a dropped row."""
    text = [f"secret-{row:04} " + "x" * (row % 40) for row in range(200)]
    some = [value if row % 7 else None for row, value in enumerate(text)]
    table = pa.table(
        {
            "text": pa.array(text, pa.large_string()),
            "category": pa.array(some).dictionary_encode(),
            "lists": [[{"a": value, "b": [row] * (row % 3)}] * (row % 4) for row, value in enumerate(some)],
            "map": pa.array([[(value, 1)] for value in text], pa.map_(pa.string(), pa.int8())),
            "pair": pa.array([[row, -row] for row in range(200)], pa.list_(pa.float32(), 2)),
            "when": pa.array(range(200), pa.timestamp("ns", "Europe/Oslo")),
            "flag": [None if row % 5 == 0 else row % 2 == 0 for row in range(200)],
            "nothing": pa.nulls(200),
        },
        metadata={"huggingface": json.dumps({"info": {"features": {"text": {}}}})},
    )
    pq.write_table(table, folder / "groups.parquet", row_group_size=5, compression="none", write_page_index=True)
    for version in ("1.0", "2.0"):
        pq.write_table(
            table,
            folder / f"pages-{version}.parquet",
            compression="none",
            data_page_version=version,
            data_page_size=100,
            write_batch_size=7,
            dictionary_pagesize_limit=1500,
            write_page_checksum=True,
        )
    table = table.append_column("view", pa.array(some, pa.string_view()))
    for form, start in (("file", pa.ipc.new_file), ("stream", pa.ipc.new_stream)):
        for codec in (None, "zstd", "lz4"):
            options = pa.ipc.IpcWriteOptions(compression=codec)
            with start(folder / f"{form}-{codec}.arrow", table.schema, options=options) as writer:
                writer.write_table(table, max_chunksize=60)


def report(out: Path) -> None:
    summary = json.loads((out / "report/summary.json").read_text())
    for kind, key in (("kept", "kept"), ("dropped", "dropped"), ("annotated", "read"), ("verdicts", "read")):
        files = duckdb.read_parquet(str(out / kind / "*.parquet"))
        digest = files.aggregate("count(*), min(hash(columns(*)))").fetchall()
        assert digest[0][0] == pq.read_table(out / kind).num_rows == summary["rows"][key], kind
    verdicts = duckdb.read_parquet(str(out / "verdicts/*.parquet"))
    names = ["preference", "reason", "decided_by", "vendors", "basis", "certainty", "content_usage", "content_signal"]
    for name in [*names, "other_signals"]:
        key = f"coalesce(nullif(robots_{name}, ''), '(none)')"
        counted = verdicts.aggregate(f"{key}, count(*), count(*) filter (not robots_keep)", key).fetchall()
        reported = [(value, tally["rows"], tally["dropped"]) for value, tally in summary["tables"][name].items()]
        assert sorted(counted) == sorted(reported), name
    domains = duckdb.read_parquet(str(out / "report/domains.parquet"))
    totals = domains.aggregate("count(distinct domain), count(*), sum(rows), sum(dropped), sum(tokens)").fetchall()
    count, total = summary["domains"]["count"], summary["total"]
    assert totals == [(count, count, total["rows"], total["dropped"], total["tokens"])], totals
    print("the report agrees")


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"copies": copies, "write": write, "report": report}
    commands[sys.argv[1]](*map(Path, sys.argv[2:]))
