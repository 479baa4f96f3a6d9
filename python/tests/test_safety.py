"""A Sieve fails, warns and counts as a run does."""

import json
import pickle
import warnings
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from kit import ALLOWED, REFUSED, WHEN, run_example, verdicts_of_a_run

import robotsieve
from robotsieve import Error, Sieve

UNSEEN = "https://unseen.example/"


def test_the_example() -> None:
    with pytest.warns(RuntimeWarning, match="no_evidence for 1 of 2 rows"):
        run_example("Evidence")


def test_the_default_policy_is_standard() -> None:
    assert Sieve("idx").policy_sha256 == Sieve("idx", "standard").policy_sha256 != Sieve("idx", "draft").policy_sha256


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("policy", ["standard", "cautious"])
@pytest.mark.parametrize("times", [None, [None, None], ["", " "], ["soon", None], [float("nan")] * 2])
def test_no_times_are_an_error_in_every_call(policy: str, times: list[object] | None) -> None:
    sieve = Sieve("idx", policy)
    with pytest.raises(Error, match="no row has one"):
        sieve.keep([REFUSED, ALLOWED], times)

    assert sieve.keep([REFUSED, ALLOWED], [WHEN, None]) == [False, True]
    with pytest.raises(Error, match="no row has one"):
        sieve.keep([REFUSED, ALLOWED], times)
    assert sum(sieve.stats.values()) == 2


def test_no_times_are_needed_with_an_assumed_time_or_the_latest_capture() -> None:
    assert Sieve("idx", assume_time=WHEN).keep([REFUSED, ALLOWED]) == [False, True]
    assert Sieve("idx", "retroactive").keep([REFUSED]) == [False]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("column", [list, iter, np.array, lambda values: pd.Series(values, dtype=object)])
def test_a_lone_surrogate_has_the_verdict_of_a_run(column: Any) -> None:  # noqa: ANN401
    urls = [REFUSED + "\ud800", "https://\udc80.example/", REFUSED, REFUSED, ALLOWED]
    times = [WHEN, WHEN, "\ud800", WHEN, WHEN]
    lines = [json.dumps({"url": url, "date": time}) + "\n" for url, time in zip(urls, times, strict=True)]
    Path("pages.jsonl").write_text("".join(lines))
    robotsieve.run("pages.jsonl", index="idx", out="out")

    verdicts = Sieve("idx").decide(column(urls), column(times))
    assert verdicts["robots_keep"].to_pylist() == [False, True, True, False, True]
    assert verdicts.to_pylist() == pq.read_table("out/verdicts/pages.parquet").drop_columns("robots_row").to_pylist()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_other_bad_text_costs_only_its_row() -> None:
    sieve = Sieve("idx")
    assert sieve.keep([REFUSED] * 2, ["\ud800", datetime(2026, 11, 20)]) == [True, False]
    assert sieve.keep(pa.array([b"\xff", REFUSED.encode() + b"\xff"]), [WHEN] * 2) == [True, False]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_stats_count_the_grades_of_a_run() -> None:
    sieve = Sieve("idx", "cautious")
    pickled = pickle.dumps(sieve)
    corpus = pq.read_table("testdata/corpus/part-0.parquet")
    sieve.decide(corpus["url"], corpus["date"])
    sieve.close()
    list(sieve.keep_batches(corpus.to_batches(3)))

    assert sieve.stats == Counter(verdicts_of_a_run("part-0.parquet")["robots_evidence"].to_pylist() * 2)
    assert pickle.dumps(sieve) == pickled  # or datasets would never find its cache again
    assert pickle.loads(pickled).stats == {}


@pytest.mark.parametrize(("grade", "url", "time"), [("no_evidence", UNSEEN, WHEN), ("stale", ALLOWED, "2027-11-20")])
def test_thin_evidence_warns_above_five_percent(grade: str, url: str, time: str) -> None:
    sieve = Sieve("idx")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sieve.keep([url] + [REFUSED] * 19, [time] + [WHEN] * 19)
        with pytest.warns(RuntimeWarning, match=f"{grade} for 2 of 21 rows"):
            sieve.keep([url], [time])
        sieve.keep([url], [time])
        with pytest.warns(RuntimeWarning, match=f"{grade} for 20 of 39 rows"):
            sieve.keep([url] * 17, [time] * 17)
