"""Does robotsieve's job with DuckDB or Polars, as one process that compare.py times.

A peer has less to do than robotsieve: its captures are parsed already, it looks at one signal, and it writes neither
evidence nor a report. For documents it writes the kept rows, and for URLs the columns `row` and `keep`.
Only DuckDB takes JSON Lines.

Both peers take the same short cut, which makes them much faster than a plain as-of join: they join only the rows whose
origin has ever had a rule for the token.
"""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SCHEME = len("https://")  # every generated URL has this one


@dataclass
class Task:
    files: list[Path]
    parsed: Path
    out: Path
    documents: bool
    codec: Literal["snappy", "zstd"]


@dataclass
class Rule:
    kind: int
    allow: bool
    pattern: str

    def regex(self) -> str:
        pieces = self.pattern.removesuffix("$").split("*")
        end = "$" if self.pattern.endswith("$") else ""
        return "^" + ".*".join(re.escape(piece) for piece in pieces) + end


def by_precedence(rows: list[tuple[int, bool, str]]) -> list[Rule]:
    """The longest pattern wins, and Allow wins a tie."""
    return sorted((Rule(*row) for row in rows), key=lambda rule: (len(rule.pattern), rule.allow), reverse=True)


def literal(value: Path | str) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def run_duckdb(task: Task) -> None:
    import duckdb  # here, so that neither peer pays for loading the other

    db = duckdb.connect()
    db.execute("SET TimeZone = 'UTC'")
    db.execute("SET enable_progress_bar = false")
    rules = by_precedence(db.execute(f"FROM {literal(task.parsed / 'rules.parquet')}").fetchall())
    kinds = ", ".join(str(kind) for kind in {rule.kind for rule in rules})
    branches = "\n".join(
        f"WHEN kind = {rule.kind} AND regexp_matches(path, {literal(rule.regex())}) THEN {rule.allow}" for rule in rules
    )

    timeline = literal(task.parsed / "timeline.parquet")
    db.execute(f"""
        CREATE TABLE captures AS
        FROM {timeline} SEMI JOIN (SELECT origin FROM {timeline} WHERE kind IN ({kinds})) USING (origin)
    """)
    if task.files[0].suffix == ".zst":
        copy_lines(db, branches, task)
        return

    db.execute(f"""
        CREATE TABLE refused AS
        WITH pages AS (
            SELECT
                file_index AS file,
                file_row_number AS row,
                {"CAST(date AS TIMESTAMPTZ)" if task.documents else "fetch_time"} AS retrieved,
                {SCHEME} + strpos(substr(url, {SCHEME + 1}), '/') AS slash,
                substr(url, 1, slash - 1) AS origin,
                substr(url, slash) AS path
            FROM read_parquet([{", ".join(literal(file) for file in task.files)}])
        ), candidates AS (
            FROM pages SEMI JOIN captures USING (origin)
        )
        SELECT file, row
        FROM candidates ASOF JOIN captures ON candidates.origin = captures.origin AND retrieved >= fetched_at
        WHERE NOT CASE {branches} ELSE true END
    """)

    for number, file in enumerate(task.files):
        keep = f"NOT file_row_number IN (SELECT row FROM refused WHERE file = {number})"
        if task.documents:
            query = f"FROM {literal(file)} WHERE {keep}"
        else:
            query = f"SELECT file_row_number AS row, {keep} AS keep FROM {literal(file)}"
        db.execute(f"COPY ({query}) TO {literal(task.out / file.name)} (FORMAT parquet, COMPRESSION {task.codec})")


def copy_lines(db: "DuckDBPyConnection", branches: str, task: Task) -> None:
    """Each file is read once, and its kept lines are copied as they are."""
    db.execute("""
        CREATE TABLE periods AS
        SELECT origin, kind, fetched_at, lead(fetched_at, 1, 'infinity') OVER by_origin AS replaced_at
        FROM captures WINDOW by_origin AS (PARTITION BY origin ORDER BY fetched_at)
    """)
    for file in task.files:
        query = f"""
            WITH pages AS (
                SELECT
                    json AS line,
                    json_extract_string(json, ['$.url', '$.date']) AS fields,
                    CAST(fields[2] AS TIMESTAMPTZ) AS retrieved,
                    {SCHEME} + strpos(substr(fields[1], {SCHEME + 1}), '/') AS slash,
                    substr(fields[1], 1, slash - 1) AS origin,
                    substr(fields[1], slash) AS path
                FROM read_ndjson_objects({literal(file)})
            )
            SELECT line
            FROM pages LEFT JOIN periods
                ON pages.origin = periods.origin AND retrieved >= fetched_at AND retrieved < replaced_at
            WHERE CASE {branches} ELSE true END
        """
        as_it_is = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', COMPRESSION zstd"
        db.execute(f"COPY ({query}) TO {literal(task.out / file.name)} ({as_it_is})")


def run_polars(task: Task) -> None:
    import polars as pl

    rules = by_precedence(pl.read_parquet(task.parsed / "rules.parquet").rows())
    outcomes = [
        pl.when(pl.col("kind") == rule.kind, pl.col("path").str.contains(rule.regex())).then(rule.allow)
        for rule in rules
    ]
    allowed = pl.coalesce(*outcomes, True)

    timeline = pl.read_parquet(task.parsed / "timeline.parquet")
    origins = timeline.filter(pl.col("kind").is_in({rule.kind for rule in rules})).select(pl.col("origin").unique())
    captures = timeline.join(origins, on="origin", how="semi").sort("fetched_at")

    retrieved = pl.col("fetch_time")
    if task.documents:
        retrieved = pl.col("date").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_unit="us", time_zone="UTC")
    url = pl.col("url").str
    slash = SCHEME + url.slice(SCHEME).str.find("/", literal=True)

    for file in task.files:
        rows = pl.scan_parquet(file).with_row_index("row")
        pages = rows.select("row", retrieved=retrieved, origin=url.head(slash), path=url.slice(slash))
        candidates = pages.join(origins.lazy(), on="origin", how="semi").sort("retrieved")
        joined = candidates.join_asof(
            captures.lazy(), left_on="retrieved", right_on="fetched_at", by="origin", check_sortedness=False
        )
        refused = joined.filter(~allowed).select("row").collect().to_series()

        keep = ~pl.col("row").is_in(refused.implode())
        result = rows.filter(keep).drop("row") if task.documents else rows.select("row", keep=keep)
        result.sink_parquet(task.out / file.name, compression=task.codec)


PEERS = {"DuckDB": run_duckdb, "Polars": run_polars}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("corpus", type=Path, help="gendata's folder text or urls, or a folder of .jsonl.zst")
    parser.add_argument("parsed", type=Path, help="gendata's folder parsed")
    parser.add_argument("codec", choices=["snappy", "zstd"])
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    args.out.mkdir(parents=True)
    files = sorted(args.corpus.iterdir())
    PEERS[args.peer](Task(files, args.parsed, args.out, args.corpus.name == "text", args.codec))


if __name__ == "__main__":
    main()
