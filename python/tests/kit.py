"""What the tests share. They test the installed wheel, whose command filter must be on the path."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robotsieve

REPOSITORY = Path(__file__).resolve().parents[2]

REFUSED = "https://news.example/2026/ferry-times"
ALLOWED = "https://wiki.example/tides"
WHEN = "2026-11-20T08:00:00Z"


def missing(what: str) -> NoReturn:
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def add_captures(source: str) -> None:
    subprocess.run(["filter", "index", "add", "--index", "idx", source], check=True, capture_output=True)


def opt_out(host: str) -> None:
    """Changes the index: the host refuses everything from before its pages were fetched."""
    body = "User-agent: __usage_ai-training\nDisallow: /\n"
    capture = {"url": f"https://{host}/robots.txt", "fetched_at": "2026-11-15T00:00:00Z", "status": 200, "body": body}
    Path("later.jsonl").write_text(json.dumps(capture) + "\n")
    add_captures("later.jsonl")


def verdicts_of_a_run(part: str) -> pa.Table:
    """What filter run says of a file of the example corpus, under the policy cautious."""
    robotsieve.run(f"testdata/corpus/{part}", index="idx", out="reference", policy="cautious", overwrite=True)
    return pq.read_table(f"reference/verdicts/{Path(part).stem}.parquet").drop_columns("robots_row")


def run_example(heading: str, **names: object) -> dict[str, Any]:
    """Runs the code under a heading of docs/python-and-go.md, and returns its variables."""
    section = (REPOSITORY / "docs/python-and-go.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    (code,) = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    variables = {"__name__": "__main__", **names}
    exec(code, variables)
    return variables


def binaries(parent: int | None = None) -> list[psutil.Process]:
    """The running children of a process that are the binary, and work in this test's folder."""
    children = [child for child in psutil.Process(parent).children() if runs(child)]
    return [child for child in children if child.name() == "filter" and child.cwd() == os.getcwd()]


def runs(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
