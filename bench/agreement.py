"""Checks that robotsieve and a peer dropped the very same rows."""

import sys
from pathlib import Path

import polars as pl


def kept_by_us(out: Path, name: str) -> pl.Series:
    """Whether each row of an input was kept."""
    stem, _, _ = name.partition(".")
    return pl.read_parquet(out / "verdicts" / f"{stem}.parquet", columns=["robots_keep"]).to_series()


def ids(file: Path) -> pl.Series:
    if file.suffix == ".zst":
        return pl.read_ndjson(file, schema={"id": pl.String}).to_series()
    return pl.read_parquet(file, columns=["id"]).to_series()


def documents_agree(source: Path, ours: Path, theirs: Path) -> bool:
    kept = ids(source).filter(kept_by_us(ours, source.name)).sort()
    return all(kept.equals(ids(folder / source.name).sort()) for folder in (ours / "kept", theirs))


def verdicts_agree(source: Path, ours: Path, theirs: Path) -> bool:
    verdicts = pl.read_parquet(theirs / source.name).sort("row")
    numbered = verdicts["row"].equals(pl.int_range(verdicts.height, eager=True))
    return numbered and verdicts["keep"].equals(kept_by_us(ours, source.name))


def check(corpus: Path, ours: Path, theirs: Path) -> None:
    agree = verdicts_agree if corpus.name == "urls" else documents_agree
    for source in sorted(corpus.iterdir()):
        if not agree(source, ours, theirs):
            sys.exit(f"{theirs.name} and {ours.name} do not drop the same rows of {source}")
