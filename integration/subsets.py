"""Filters files with an index, a bounding box, nested categories and maps. Usage: subsets.py FILTER ROBOTS DIR"""

import base64
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq

ALLOWED = "https://wiki.example/"
REFUSED = "https://news.example/"
DATE = "2026-12-01T10:00:00Z"
URLS = [REFUSED, ALLOWED, ALLOWED] * 4
KEEP = [url == ALLOWED for url in URLS]

Run = Callable[..., Path]


def write_both(corpus: Path, name: str, table: pa.Table) -> None:
    pq.write_table(table, corpus / f"{name}.parquet", row_group_size=5)
    feather.write_feather(table, corpus / f"{name}.ipc.arrow", compression="uncompressed", chunksize=5)


def read(path: Path) -> pa.Table:
    table = pq.read_table(path) if path.suffix == ".parquet" else feather.read_table(path)
    table.validate(full=True)
    return table


def pages(**columns: pa.Array) -> pa.Table:
    return pa.table({"url": URLS, "date": [DATE] * len(URLS), **columns})


def check_indexes(corpus: Path, run: Run) -> None:
    indexes = {
        "named": pd.RangeIndex(12, name="doc_id"),
        "late": pd.RangeIndex(100, 112),
        "backward": pd.RangeIndex(50, 15, -3),
        "taken": pd.RangeIndex(7, 19, name="url"),
    }
    frame = pages().to_pandas()
    for name, index in indexes.items():
        write_both(corpus, name, pa.Table.from_pandas(frame.set_axis(index)))
    write_both(corpus, "plain", pa.Table.from_pandas(frame))
    shorter = pa.Table.from_pandas(frame.head(8).set_axis(pd.RangeIndex(3, 11)))
    write_both(corpus, "stale", pages().replace_schema_metadata(shorter.schema.metadata))
    frame.astype(object).set_axis(indexes["named"]).to_parquet(corpus / "fast.parquet", engine="fastparquet")

    out = run(corpus)
    for kind, marks in (("kept", KEEP), ("dropped", [not keep for keep in KEEP])):
        for name, index in indexes.items():
            for path in (out / kind / f"{name}.parquet", out / kind / f"{name}.ipc.arrow"):
                got = read(path).to_pandas()
                assert (got.index.name, list(got.index)) == (index.name, list(index[marks])), (path, got)
                assert list(got.columns) == ["url", "date"], (path, got)
            fast = pd.read_parquet(out / kind / f"{name}.parquet", engine="fastparquet")
            assert list(fast.iloc[:, -1]) == list(index[marks]), (name, fast)
        for engine in ("pyarrow", "fastparquet"):
            got = pd.read_parquet(out / kind / "fast.parquet", engine=engine)
            assert list(got["doc_id"]) == list(indexes["named"][marks]), (engine, got)
    for name in ("plain.parquet", "plain.ipc.arrow", "stale.parquet", "stale.ipc.arrow"):
        got = read(out / "kept" / name).to_pandas()
        assert (list(got.columns), list(got.index)) == (["url", "date"], list(range(8))), (name, got)


def check_bounding_boxes(corpus: Path, run: Run) -> None:
    column = {"encoding": "WKB", "covering": {"bbox": {"xmin": ["box", "xmin"]}}}
    geo = {"primary_column": "place", "columns": {"place": column | {"bbox": [1, float("nan"), 77.123456, 66]}}}
    metadata = {"geo": json.dumps(geo), "hoodie_max_record_key": "77.123456", "owner": "us"}
    write_both(corpus, "places", pages().replace_schema_metadata(metadata))

    kept = run(corpus) / "kept"
    embedded = base64.b64decode(pq.read_metadata(kept / "places.parquet").metadata[b"ARROW:schema"])
    assert b"77.123456" not in embedded
    for path in kept.iterdir():
        assert b"77.123456" not in path.read_bytes(), path
        left = read(path).schema.metadata
        assert (json.loads(left[b"geo"])["columns"], left[b"owner"]) == ({"place": column}, b"us"), left


def check_hidden_categories(corpus: Path, run: Run) -> None:
    """Each column has a null in some kept rows, and below it the index of the dropped rows' category."""
    words = pa.array(["refused words", "refused words", "free words"] * 4).dictionary_encode()
    second = pa.array([False, True, False] * 4)
    table = pages(
        struct=pa.StructArray.from_arrays([words], ["title"], mask=second),
        list=pa.ListArray.from_arrays(list(range(13)), words, mask=second),
        fixed=pa.FixedSizeListArray.from_arrays(words, 1, mask=second),
        deep=pa.StructArray.from_arrays([pa.StructArray.from_arrays([words], ["b"])], ["a"], mask=second),
        none=pa.StructArray.from_arrays([words], ["title"], mask=pa.array(KEEP)),
    )
    feather.write_feather(table, corpus / "a.arrow", compression="uncompressed", chunksize=5)

    kept = run(corpus) / "kept" / "a.arrow"
    assert b"refused words" not in kept.read_bytes()
    assert read(kept).to_pylist() == table.filter(KEEP).to_pylist()


def check_maps(corpus: Path, run: Run) -> None:
    urls = [REFUSED + '"', ALLOWED, None, ALLOWED] * 3000
    texts = [None if url is None else [("empty", None), ("WARC-Target-URI", url)] for url in urls]
    lists = [[] if url is None else [("none", []), ("a.b", [ALLOWED, None, url])] for url in urls]
    table = pa.table(
        {
            "texts": pa.array(texts, pa.map_(pa.string(), pa.string())),
            "lists": pa.array(lists, pa.map_(pa.string(), pa.list_(pa.string()))),
            "times": pa.array([[("at", pd.Timestamp(DATE))]] * len(urls), pa.map_(pa.string(), pa.timestamp("ms"))),
        }
    )
    table = table.append_column("inner", pa.StructArray.from_arrays([table["texts"].chunk(0)], ["headers"]))
    pq.write_table(table, corpus / "a.parquet", data_page_size=300, write_batch_size=7, row_group_size=5000)
    feather.write_feather(table, corpus / "b.arrow", chunksize=5000)

    for column in ("texts.WARC-Target-URI", "lists.a.b", "inner.headers.WARC-Target-URI"):
        out = run(corpus, "--url-column", column, "--time-column", "times.at")
        for name in ("a", "b"):
            marks = read(out / "verdicts" / f"{name}.parquet")["robots_keep"].to_pylist()
            assert marks == [False, True, True, True] * 3000, (column, name)


def main(binary: str, robots: str, folder: str) -> None:
    def run(corpus: Path, *flags: str) -> Path:
        out = corpus.with_name(f"{corpus.name}-out")
        job = ["--robots", robots, "--out", str(out), "--write", "kept,dropped,verdicts", "--overwrite", *flags]
        subprocess.run([binary, "run", "-q", *job, str(corpus)], check=True, stdout=subprocess.DEVNULL)
        return out

    for check in (check_indexes, check_bounding_boxes, check_hidden_categories, check_maps):
        corpus = Path(folder) / check.__name__
        corpus.mkdir()
        check(corpus, run)
    print("every check holds")


if __name__ == "__main__":
    main(*sys.argv[1:])
