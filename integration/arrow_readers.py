"""Filters Arrow files that pyarrow and Polars write, and holds the outputs against them in both.

Usage: arrow_readers.py FILTER FOLDER
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa

ROWS = range(30)
DROPPED = [i % 3 == 0 or 10 <= i < 20 for i in ROWS]
URLS = [f"https://{'no' if DROPPED[i] else 'ok'}.example/{i}" for i in ROWS]
TIME = datetime(2026, 11, 20, 12, tzinfo=timezone.utc)
SECONDS = int(TIME.timestamp())
TEXTS = [None if i % 7 == 1 else f"{'SECRET' if DROPPED[i] else 'plain'}{'.' * i}" for i in ROWS]
LEVELS = ["z", "SECRET", "m", "unused", "a"]
CODES = [1 if DROPPED[i] else 4 if i < 10 else [0, 2, 4, None][i % 4] for i in ROWS]


def categories(values: pa.DataType, index: pa.DataType) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pa.array(CODES, index), pa.array(LEVELS, values), ordered=True)


def runs(values: pa.Array, step: int, ends: pa.DataType) -> pa.Array:
    return pa.RunEndEncodedArray.from_arrays(pa.array(range(step, step * len(values) + 1, step), ends), values)


def lists(values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(range(0, 61, 2), pa.int32()), values)


def common_columns() -> dict[str, pa.Array]:
    """The types that Polars reads too."""
    views = pa.array(TEXTS, pa.string_view())
    return {
        "url": pa.array(URLS),
        "date": pa.array([TIME] * 30),
        "level": categories(pa.string(), pa.int8()),
        "view_level": categories(pa.string_view(), pa.uint32()),
        "view": views,
        "binary_view": views.cast(pa.binary_view()),
        "large": pa.array(TEXTS, pa.large_string()),
        "flag": pa.array([None if i % 5 == 0 else i % 2 == 0 for i in ROWS]),
        "nothing": pa.nulls(30),
        "id": pa.array([2**64 - 1 - i for i in ROWS], pa.uint64()),
        "price": pa.array([Decimal(i) / 4 for i in ROWS], pa.decimal128(30, 2)),
        "struct": pa.StructArray.from_arrays([views, categories(pa.string(), pa.int16())], ["v", "c"]),
        "list": pa.array([None if i == 2 else [TEXTS[i]] * (i % 4) for i in ROWS], pa.large_list(pa.string_view())),
        "pair": pa.array([[t, t] for t in TEXTS], pa.list_(pa.string(), 2)),
    }


def pyarrow_columns() -> dict[str, pa.Array]:
    numbers = runs(pa.array([0, None, 2, 3, 4, 5]), 5, pa.int16())
    return common_columns() | {
        "runs": numbers,
        "text_runs": runs(pa.array(["first", "SECRET", "third"]), 10, pa.int64()),
        "struct_of_runs": pa.StructArray.from_arrays([numbers], ["r"]),
        "list_of_runs": lists(runs(pa.array(range(20)), 3, pa.int32())),
        "list_of_levels": lists(categories(pa.string(), pa.int8()).take([i // 2 for i in range(60)])),
        "map": pa.array([[("k", t)] for t in TEXTS], pa.map_(pa.string(), pa.string())),
        "uuid": pa.array([bytes([i]) * 16 for i in ROWS], pa.uuid()),
        "wide": pa.array([Decimal(i) for i in ROWS], pa.decimal256(70, 5)),
        "interval": pa.array([(i, 1, 2) for i in ROWS], pa.month_day_nano_interval()),
    }


def changing_dictionaries() -> Iterator[tuple[str, list[pa.Array]]]:
    def part(values: list[object], kind: pa.DataType) -> pa.Array:
        indices = pa.array([i % len(values) for i in range(10)], pa.int8())
        return pa.DictionaryArray.from_arrays(indices, pa.array(values, kind))

    yield "floats", [part([1 + n * 1e-9], pa.float64()) for n in range(3)]
    for kind in (pa.string(), pa.string_view()):
        words: list[object] = [f"a word that is long, number {n}" for n in range(6)]
        yield f"grown-{kind}", [part(words[: 2 * n + 2], kind) for n in range(3)]
        yield f"replaced-{kind}", [part(words[2 * n : 2 * n + 2], kind) for n in range(3)]


def write(path: Path, table: pa.Table, **options: object) -> None:
    new = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=10)


def write_keys(folder: Path) -> None:
    """One file for each type that a URL or a time can have."""
    urls = pa.array(URLS)
    times = [pa.array([TIME] * 30, pa.timestamp(unit, "Asia/Tokyo")) for unit in ("s", "ms", "us", "ns")]
    times += [pa.array([SECONDS] * 30, kind) for kind in (pa.int32(), pa.uint32(), pa.uint64(), pa.decimal128(20, 3))]
    times += [pa.array([SECONDS + 0.25] * 30), pa.array([Decimal(SECONDS) + Decimal("0.5")] * 30, pa.decimal256(60, 9))]
    times += [pa.array([SECONDS * 1e3] * 30), times[0].dictionary_encode(), runs(times[1][:3], 10, pa.int32())]
    for n, column in enumerate(times):
        write(folder / f"time-{n}.arrow", pa.table({"url": urls, "date": column}))
    kinds = [urls.cast(kind) for kind in (pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view())]
    for n, column in enumerate([*kinds, urls.dictionary_encode(), runs(urls, 1, pa.int32())]):
        write(folder / f"url-{n}.arrow", pa.table({"url": column, "date": times[0]}))


def write_inputs(folder: Path) -> None:
    common = pa.table(common_columns(), metadata={"note": "kept"})
    frame = pl.DataFrame(common).with_columns(enum=pl.Series(["a", "z", "m"] * 10, dtype=pl.Enum(["z", "q", "m", "a"])))
    for ending in (".arrow", ".arrows"):
        save: Callable[..., object] = frame.write_ipc if ending == ".arrow" else frame.write_ipc_stream
        for codec in (None, "lz4", "zstd"):
            write(folder / f"both-{codec}{ending}", common, compression=codec)
            write(folder / f"pyarrow-{codec}{ending}", pa.table(pyarrow_columns()), compression=codec)
            save(folder / f"both-polars-{codec}{ending}", compression=codec or "uncompressed")
        save(folder / f"both-polars-old{ending}", compat_level=pl.CompatLevel.oldest())
        write(folder / f"both-legacy{ending}", common.select(range(3)), use_legacy_format=True)
    for name, parts in changing_dictionaries():
        table = common.select(["url", "date"]).append_column("k", pa.chunked_array(parts))
        write(folder / f"{name}.arrows", table, emit_dictionary_deltas=True)
        if name.startswith("grown"):
            write(folder / f"{name}-file.arrow", table, emit_dictionary_deltas=True)
    write_keys(folder)


def read(path: Path) -> pa.Table:
    table = (pa.ipc.open_file if path.suffix == ".arrow" else pa.ipc.open_stream)(path).read_all()
    table.validate(full=True)
    return table


def read_polars(path: Path) -> pl.DataFrame:
    return pl.read_ipc(path) if path.suffix == ".arrow" else pl.read_ipc_stream(path)


def compare(source: Path, output: Path, rows: list[int]) -> None:
    want = read(source)
    got = read(output).select(want.column_names)
    assert got.schema.equals(want.schema, check_metadata=True), (output, got.schema, want.schema)
    assert got.to_pylist() == [want.to_pylist()[i] for i in rows], output
    if source.name.startswith("both"):
        # Polars cannot read all that pyarrow compresses, so it is given the uncompressed twin.
        twin = source.name.replace("both-lz4", "both-None").replace("both-zstd", "both-None")
        frame = read_polars(source.with_name(twin))[rows]
        back = read_polars(output).select(frame.columns)
        assert back.schema == frame.schema and back.to_dicts() == frame.to_dicts(), output


def check(source: Path, out: Path) -> None:
    kept = out / "kept" / source.name
    compare(source, kept, [i for i in ROWS if not DROPPED[i]])
    compare(source, out / "dropped" / source.name, [i for i in ROWS if DROPPED[i]])
    compare(source, out / "annotated" / source.name, list(ROWS))
    assert b"SECRET" not in kept.read_bytes() and b"no.example" not in kept.read_bytes(), kept
    if "level" in read(kept).column_names and "polars" not in source.name:
        assert {tuple(c.dictionary.to_pylist()) for c in read(kept)["level"].chunks} == {("z", "m", "a")}, kept


def main(binary: str, folder: Path) -> None:
    inputs = folder / "in"
    inputs.mkdir()
    write_inputs(inputs)
    # The opt-out holds for two seconds, so a time that is read wrongly keeps the row.
    bodies = {SECONDS - 1: "User-agent: __usage_ai-training\nDisallow: /\n", SECONDS + 1: "User-agent: *\nAllow: /\n"}
    captures = [{"url": "https://no.example/robots.txt", "fetched_at": at, "body": body} for at, body in bodies.items()]
    (folder / "robots.jsonl").write_text("".join(json.dumps(capture) + "\n" for capture in captures))
    command = [binary, "run", "--robots", str(folder / "robots.jsonl"), "--write", "kept,dropped,annotated"]
    subprocess.run([*command, "--out", str(folder / "out"), str(inputs)], check=True)
    sources = sorted(inputs.iterdir())
    for source in sources:
        check(source, folder / "out")
    print(len(sources), "files agree")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
