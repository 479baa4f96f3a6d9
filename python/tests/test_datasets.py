from pathlib import Path

import pytest
from datasets import Dataset
from kit import ALLOWED, REFUSED, opt_out, run_example, verdicts_of_a_run

from robotsieve import ChangedError, Error, Sieve


def test_two_processes_and_the_cache() -> None:
    first = run_example("datasets")
    dataset = first["dataset"]
    keep = verdicts_of_a_run("part-1.jsonl")["robots_keep"].to_pylist()
    kept_ids = [name for name, kept in zip(dataset["id"], keep, strict=True) if kept]
    assert list(first["kept"]["id"]) == kept_ids
    assert "b-4" in kept_ids

    cached = sorted(Path("cache").rglob("cache-*.arrow"))
    assert len(cached) == 2
    assert list(run_example("datasets")["kept"]["id"]) == kept_ids
    assert sorted(Path("cache").rglob("cache-*.arrow")) == cached

    opt_out("shop.example")
    kept_ids.remove("b-4")
    assert list(run_example("datasets")["kept"]["id"]) == kept_ids
    with pytest.raises(ChangedError):
        dataset.filter(first["sieve"].keep, input_columns=["url", "date"], batched=True, num_proc=2)


def test_a_forgotten_time_column_fails_the_filter() -> None:
    dataset = Dataset.from_dict({"url": [REFUSED, ALLOWED]})
    with pytest.raises(Error, match="no row has one"):
        dataset.filter(Sieve("idx").keep, input_columns=["url"], batched=True)
