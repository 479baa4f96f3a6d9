"""Runs the manual's live.py on a table that pyiceberg wrote."""

import contextlib
import os
import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
from table_jobs import enter_folder, run, url


def list_live_files() -> None:
    with (
        open("live.txt", "w") as out,
        contextlib.redirect_stdout(out),
        patch.object(sys, "argv", ["live.py", "lake", "web.pages"]),
    ):
        runpy.run_path("live.py")


def main() -> None:
    enter_folder()
    # pyiceberg reads its settings when it is imported.
    os.environ["PYICEBERG_CATALOG__LAKE__URI"] = f"sqlite:///{Path.cwd()}/catalog.db"
    os.environ["PYICEBERG_CATALOG__LAKE__WAREHOUSE"] = f"file://{Path.cwd()}/lake"
    from pyiceberg.catalog import load_catalog
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat

    rows = pa.Table.from_pylist(
        [{"n": n, "url": url(n), "date": "2026-11-05", "topic": ["a/b c", "100%"][n % 2]} for n in range(12)]
    )
    catalog = load_catalog("lake")
    catalog.create_namespace("web")
    table = catalog.create_table("web.pages", rows.schema)
    with table.update_spec() as spec:
        spec.add_identity("topic")
    table.append(rows)
    table.delete("n < 5")

    run("refused", "lake", refusal="Iceberg")
    list_live_files()
    run("out", "--files-from", "live.txt")
    kept = [n for file in Path("out/kept").rglob("*.parquet") for n in pq.ParquetFile(file).read()["n"].to_pylist()]
    assert sorted(kept) == [5, 7, 8, 10, 11], kept

    # pyiceberg deletes by writing files again, so the entry of a delete file is made here.
    live = next(iter(table.scan().plan_files())).file
    deletes = DataFile.from_args(
        content=DataFileContent.POSITION_DELETES,
        file_path=live.file_path + ".deletes",
        file_format=FileFormat.PARQUET,
        partition=live.partition,
        record_count=1,
        file_size_in_bytes=1,
    )
    deletes.spec_id = live.spec_id
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        append.append_data_file(deletes)
    try:
        list_live_files()
    except SystemExit as refusal:
        assert "has delete files" in str(refusal)
    else:
        raise AssertionError("a table with a delete file was listed")


main()
