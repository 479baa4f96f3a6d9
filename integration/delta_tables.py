"""Filters tables that deltalake wrote, and has deltalake load what comes out."""

import json
import shutil
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from table_jobs import WILLING, command, enter_folder, run, url

TOPICS = ["plain", "a b/c=d", "100%", "%41+é:#?", None]
Row = dict[str, object]


def pages(first: int, last: int) -> pa.Table:
    # The time of a row is only in the log. A time without a zone calls for a reader feature.
    return pa.Table.from_pylist(
        [
            {
                "n": n,
                "url": url(n),
                "seen": datetime.fromisoformat("2026-11-05"),
                "topic": TOPICS[n % 5],
                "date": date(2026, 11, 2 + n % 2),
            }
            for n in range(first, last)
        ]
    )


def rows_of(table: str, where: str = "true") -> list[Row]:
    query = QueryBuilder().register("t", DeltaTable(table)).execute(f"select * from t where {where} order by n")
    rows: list[Row] = pa.table(query.read_all()).to_pylist()
    return rows


def check_copy(table: str, out: str, below: str = "", where: str = "true") -> None:
    source = DeltaTable(table)
    for kind, test in {"kept": "like", "dropped": "not like"}.items():
        folder = f"{out}/{kind}/{below}"
        want = rows_of(table, f"{where} and url {test} '{WILLING}%'")
        assert want and rows_of(folder) == want, folder
        copy = DeltaTable(folder)
        assert copy.schema() == source.schema()
        assert copy.metadata().partition_columns == source.metadata().partition_columns
    assert "refusing" not in next(Path(out, "kept").rglob("*.json")).read_text()
    command("verify", "--index", "index", out)


def check(table: str, out: str, *args: str, below: str = "", where: str = "true") -> None:
    run(out, "--write", "kept,dropped,verdicts", *(args or [table]))
    check_copy(table, out, below, where)


def check_history() -> None:
    table = "lake/t"
    write_deltalake(table, pages(100, 110), partition_by=["topic", "date"])
    write_deltalake(table, pages(0, 30), mode="overwrite")
    write_deltalake(table, pages(30, 40), mode="append")
    DeltaTable(table).delete("n in (1, 2, 3, 4, 31)")
    check(table, "commits")

    DeltaTable(table).create_checkpoint()
    for commit in sorted(Path(table, "_delta_log").glob("*.json"))[:-1]:
        commit.unlink()
    DeltaTable(table).delete("n in (5, 7, 8)")
    check(table, "checkpoint")
    check(table, "above", "lake", below="t")
    check(table, "partition", f"{table}/topic=plain", where="topic = 'plain'")
    check(table, "glob", f"{table}/*/*-02/*.parquet", where="date = '2026-11-02'")


def check_checkpoint_in_parts() -> None:
    """deltalake reads such a checkpoint, but does not write one."""
    table = "split"
    for first in range(0, 40, 10):
        write_deltalake(table, pages(first, first + 10), partition_by=["date"], mode="append")
    DeltaTable(table).delete("n = 1")
    DeltaTable(table).create_checkpoint()
    for commit in sorted(Path(table, "_delta_log").glob("*.json"))[:-1]:
        commit.unlink()

    (whole,) = Path(table, "_delta_log").glob("*.checkpoint.parquet")
    actions = pq.read_table(whole)
    for number, part in enumerate([actions[:7], actions[7:]], 1):
        pq.write_table(part, whole.with_suffix(f".{number:010}.{2:010}.parquet"))
    whole.unlink()
    Path(table, "_delta_log/_last_checkpoint").unlink()
    check(table, "parts")


def check_shards_and_appending() -> None:
    for shard in ["0/2", "1/2"]:
        run("shards", "--write", "kept,dropped,verdicts", "--shard", shard, "lake/t")
    command("report", "shards")
    check_copy("lake/t", "shards")
    commit = "kept/_delta_log/00000000000000000000.json"
    assert Path("shards", commit).read_bytes() == Path("checkpoint", commit).read_bytes()

    write_deltalake("shards/kept", pages(200, 205), mode="append")
    assert len(rows_of("shards/kept")) == len(rows_of("checkpoint/kept")) + 5


def check_values_that_are_only_in_the_log() -> None:
    write_deltalake("flat", pages(0, 6), partition_by=["date"])
    commit = next(Path("flat/_delta_log").glob("*.json"))
    actions = [json.loads(line) for line in commit.read_text().splitlines()]
    for number, add in enumerate(action["add"] for action in actions if "add" in action):
        shutil.move(Path("flat", add["path"]), f"flat/{number}.parquet")
        add["path"] = f"{number}.parquet"
    commit.write_text("\n".join(map(json.dumps, actions)))
    check("flat", "from-log", "--time-column", "date", "--group-by", "date", "flat")

    DeltaTable("flat").alter.add_constraint({"small": "n < 1000"})
    again = ["--write", "kept,dropped,verdicts", "--time-column", "date", "--group-by", "date", "flat"]
    run("from-log", *again, refusal="_delta_log")
    run("from-log", "--overwrite", *again)
    assert DeltaTable("from-log/kept").metadata().configuration == {"delta.constraints.small": "n < 1000"}


def check_annotated() -> None:
    run("noted", "--write", "annotated", "lake/t")
    rows = rows_of("noted/annotated")
    source = rows_of("lake/t")
    assert [{name: row[name] for name in source[0]} for row in rows] == source
    (keep,) = [name for name in rows[0] if name.endswith("keep")]
    assert [row[keep] for row in rows] == [str(row["url"]).startswith(WILLING) for row in rows]
    command("verify", "--index", "index", "noted")


def check_unused_features() -> None:
    features = {"delta.enableDeletionVectors": "true", "delta.enableChangeDataFeed": "true"}
    write_deltalake("features", pages(0, 9), configuration=features)
    DeltaTable("features").delete("n = 1")
    DeltaTable("features").create_checkpoint()
    check("features", "unused")


enter_folder()
check_history()
check_checkpoint_in_parts()
check_shards_and_appending()
check_values_that_are_only_in_the_log()
check_annotated()
check_unused_features()
