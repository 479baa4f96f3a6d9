import json
import pickle
import shutil
from pathlib import Path

import pytest
from conftest import Site
from kit import run_example

import robotsieve


def test_the_example() -> None:
    variables = run_example("Whole jobs")
    stored = json.loads(Path("out-python/report/summary.json").read_text())
    assert variables["summary"]["rows"] == stored["rows"]
    assert Path("out-python/dropped/part-1.jsonl").exists()


def test_estimate() -> None:
    result = robotsieve.estimate("testdata/corpus", index="idx", sample=10, policy=["draft", "strict"])
    assert result["rows_sampled"] == 10
    assert sorted(result["policies"]) == ["draft", "strict"]
    rows = result["policies"]["strict"]["rows"]
    assert rows["low"] < rows["share"] <= rows["high"]


def test_a_threshold_raises_with_the_summary() -> None:
    with pytest.raises(robotsieve.Error) as raised:
        robotsieve.run("testdata/corpus", index="idx", out="out", max_unknown=0)

    error = pickle.loads(pickle.dumps(raised.value))  # as a pool's worker hands it back
    assert error.status == 3
    assert error.summary["rows"]["read"] == 14


def test_failures_raise() -> None:
    with pytest.raises(robotsieve.Error, match="status 1: .*absent.parquet"):
        robotsieve.run("absent.parquet", index="idx", out="out")
    with pytest.raises(robotsieve.Error, match="status 2: unknown flag: --polcy"):
        robotsieve.fetch("testdata/corpus", index="idx", polcy="draft", dry_run=True)
    with pytest.raises(TypeError, match="not an option"):
        robotsieve.run("testdata/corpus", json=False)
    with pytest.raises(ValueError, match="empty list"):
        robotsieve.run("testdata/corpus", index="idx", out="out", write=[])


def test_names_stay_names() -> None:
    names = ["--out=a.jsonl", "-b $(c); d.jsonl"]
    for name in names:
        shutil.copy("testdata/corpus/part-1.jsonl", name)

    summary = robotsieve.run(map(Path, names), index=Path("idx"), out="--dry-run", dry_run=False, policy=None)
    assert summary["rows"]["read"] == 12
    assert sorted(file.name for file in Path("--dry-run/kept").iterdir()) == names


def test_fetch(site: Site) -> None:
    site.answering.set()
    summary = robotsieve.fetch("pages.csv", index="new", from_=["live"], allow_private=True, contact="a@example.org")
    assert summary["captures"] == 3  # robots.txt, tdmrep.json and ai.txt
    assert robotsieve.Sieve("new", "retroactive").keep([f"{site.url}/page"], ["2026-11-20"]) == [False]
