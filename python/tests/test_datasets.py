from pathlib import Path

import pytest
from kit import opt_out, run_example, verdicts_of_a_run

from robotsieve import ChangedError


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
