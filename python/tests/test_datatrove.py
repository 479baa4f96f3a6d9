import gzip
import importlib.util
import json
import sys
import tarfile
from pathlib import Path
from typing import Any

import pytest
from kit import ALLOWED, REFUSED, REPOSITORY, WHEN, missing, run_example, verdicts_of_a_run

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
    run_example("datatrove")

    ids = [json.loads(line)["id"] for line in lines]
    verdicts = dict(zip(ids, verdicts_of_a_run("part-1.jsonl").to_pylist(), strict=True))
    assert set(documents("kept")) == {name for name, verdict in verdicts.items() if verdict["robots_keep"]}

    reasons = {name: verdict["robots_decided_by"] for name, verdict in verdicts.items() if not verdict["robots_keep"]}
    dropped = documents("dropped")
    assert {name: metadata["filter_reason"] for name, metadata in dropped.items()} == reasons
    assert dropped["b-5"]["robots_rule"] == "Disallow: /members/"
    assert len(list(Path("dropped").iterdir())) == 2


def test_a_misnamed_key_is_an_error_and_a_gap_is_not() -> None:
    from datatrove.data import Document

    from robotsieve.datatrove import RobotsFilter

    batch = [Document("text", url, metadata={"link": url, "date": WHEN}) for url in (REFUSED, ALLOWED)]
    with pytest.raises(ValueError, match="no 'url'.*url_key"):
        RobotsFilter("idx").filter_batch(batch)

    step = RobotsFilter("idx", "opt-in", url_key="link")
    assert step.filter_batch(batch) == [(False, "token"), True]
    assert step.filter(Document("text", "bare")) == (False, "no_allow_rule")
