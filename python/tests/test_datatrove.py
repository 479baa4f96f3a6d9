import gzip
import importlib.util
import json
import sys
import tarfile
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from kit import ALLOWED, REFUSED, REPOSITORY, WHEN, missing, run_example, verdicts_of_a_run

from robotsieve import Error

SOURCE = REPOSITORY.parent / "shared/peers/datatrove-0.10.0.tar.gz"


@pytest.fixture(scope="module", autouse=True)
def datatrove(tmp_path_factory: pytest.TempPathFactory) -> None:
    if importlib.util.find_spec("datatrove"):
        return
    if not SOURCE.exists():
        missing(f"datatrove, or its source in {SOURCE}")

    folder = tmp_path_factory.mktemp("datatrove")
    with tarfile.open(SOURCE) as archive:
        archive.extractall(folder, filter="data")
    sys.path.append(str(folder / "src"))


def documents(folder: str) -> dict[str, dict[str, Any]]:
    files = list(Path(folder).glob("*.jsonl.gz"))
    rows = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    return {row["id"]: row["metadata"] for row in rows}


def test_two_tasks_and_an_exclusion_writer() -> None:
    lines = Path("testdata/corpus/part-1.jsonl").read_text().splitlines(keepends=True)
    Path("corpus").mkdir()
    Path("corpus/0.jsonl").write_text("".join(lines[:3]))
    Path("corpus/1.jsonl").write_text("".join(lines[3:]))
    stats = run_example("datatrove")["stats"].stats[1].stats

    ids = [json.loads(line)["id"] for line in lines]
    verdicts = dict(zip(ids, verdicts_of_a_run("part-1.jsonl").to_pylist(), strict=True))
    assert set(documents("kept")) == {name for name, verdict in verdicts.items() if verdict["robots_keep"]}

    reasons = {name: verdict["robots_decided_by"] for name, verdict in verdicts.items() if not verdict["robots_keep"]}
    dropped = documents("dropped")
    assert {name: metadata["filter_reason"] for name, metadata in dropped.items()} == reasons
    assert dropped["b-5"]["robots_rule"] == "Disallow: /members/"
    assert len(list(Path("dropped").iterdir())) == 2

    grades = Counter(f"evidence_{verdict['robots_evidence']}" for verdict in verdicts.values())
    assert {name: stat.total for name, stat in stats.items() if name.startswith("evidence_")} == grades


def test_a_misnamed_key_is_an_error_and_a_gap_is_not() -> None:
    from datatrove.data import Document

    from robotsieve.datatrove import RobotsFilter

    batch = [Document("text", url, metadata={"link": url, "date": WHEN}) for url in (REFUSED, ALLOWED)]
    with pytest.raises(Error, match="no row has an http or https URL.*url_key.*link, date"):
        RobotsFilter("idx").filter_batch(batch)
    with pytest.raises(ValueError, match="no 'address'.*url_key"):
        RobotsFilter("idx", url_key="address").filter_batch(batch)

    step = RobotsFilter("idx", "opt-in", url_key="link")
    assert step.filter_batch(batch) == [(False, "token"), True]
    assert step.filter(Document("text", "bare")) == (False, "no_allow_rule")


def results(*metadata: dict[str, Any], **options: Any) -> list[Any]:  # noqa: ANN401
    from datatrove.data import Document

    from robotsieve.datatrove import RobotsFilter

    batch = [Document("text", str(number), metadata=keys) for number, keys in enumerate(metadata)]
    return RobotsFilter("idx", **options).filter_batch(batch)


EARLY = "2026-11-02T00:00:00Z"  # before the site opted out
LAYOUTS: dict[str, dict[str, Any]] = {
    "C4": {"url": REFUSED, "timestamp": WHEN},
    "HPLT": {"u": REFUSED, "ts": WHEN},
    "OSCAR": {"warc_headers": {"warc-target-uri": REFUSED, "warc-date": WHEN}},
    "RedPajama": {"meta": {"url": REFUSED, "date_download": WHEN}},
    "Dolma": {"url": REFUSED.removeprefix("https://"), "warc_url": REFUSED, "warc_date": EARLY, "created": WHEN},
    "the address of a WARC file": {"url": REFUSED, "warc_url": ALLOWED, "date": WHEN, "created": EARLY},
    "the better of two times": {"url": REFUSED, "date": EARLY, "fetch_time": WHEN},
    "a datetime": {"URL": REFUSED, "date": datetime(2026, 11, 20, 8)},
    "a NumPy number": {"url": REFUSED.encode(), "date": np.int64(1795161600)},
    "values that JSON lacks": {"url": REFUSED, "date": WHEN, "score": float("nan"), "vector": np.zeros(3), "a": {1}},
    "a lone surrogate": {"url": REFUSED + "\ud800", "date": WHEN, "title": "\udc80"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_keys_are_those_that_a_run_finds(layout: str) -> None:
    assert results(LAYOUTS[layout], {"url": ALLOWED, "date": WHEN}) == [(False, "token"), True]


def test_one_key_is_named_and_the_other_found() -> None:
    assert results({"url": REFUSED, "date": EARLY, "seen": WHEN}, time_key="seen") == [(False, "token")]
    assert results({"url": ALLOWED, "link": REFUSED, "ts": WHEN}, url_key="link") == [(False, "token")]
    assert results({"url": REFUSED, "date": EARLY}, time_key=None, assume_time=WHEN) == [(False, "token")]


def test_documents_without_times_are_an_error() -> None:
    with pytest.raises(Error, match="no row has one"):
        results({"url": REFUSED})
    with pytest.raises(Error, match="no row has one"):
        results({"url": REFUSED, "date": WHEN}, time_key=None)
    assert results({"url": REFUSED}, policy="retroactive") == [(False, "token")]


def test_thin_evidence_warns() -> None:
    with pytest.warns(RuntimeWarning, match="no_evidence for 1 of 1 row"):
        assert results({"url": "https://unseen.example/", "date": WHEN}) == [True]
