import pickle
import shutil
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from kit import ALLOWED, REFUSED, WHEN, opt_out, run_example, verdicts_of_a_run

from robotsieve import ChangedError, Error, Sieve

# The site's opt-out was captured between these two.
BEFORE = datetime(2026, 11, 10, 5, 59, 59)
AFTER = datetime(2026, 11, 10, 6, 0, 1)
EAST = timezone(timedelta(hours=9))
MOMENTS = [BEFORE, AFTER, None]


def in_east(moment: datetime) -> datetime:
    return moment.replace(tzinfo=timezone.utc).astimezone(EAST)


def test_the_example() -> None:
    assert run_example("Decide URLs")["verdicts"].num_rows == 2


def test_verdicts_are_those_of_a_run() -> None:
    corpus = pq.read_table("testdata/corpus/part-0.parquet")
    verdicts = Sieve("idx", "cautious").decide(corpus["url"], corpus["date"])
    assert verdicts.to_pylist() == verdicts_of_a_run("part-0.parquet").to_pylist()


TIMES = {
    "strings": [BEFORE.isoformat(), AFTER.isoformat(), None],
    "datetimes": MOMENTS,
    "zoned datetimes": [in_east(BEFORE), in_east(AFTER), None],
    "some zoned": [in_east(BEFORE), AFTER, None],
    "mixed": [BEFORE.isoformat(), in_east(AFTER), float("nan")],
    "numbers": [int(in_east(BEFORE).timestamp()), int(in_east(AFTER).timestamp()), None],
    "floats": [in_east(BEFORE).timestamp(), in_east(AFTER).timestamp(), float("nan")],
    "iterator": iter(MOMENTS),
    "seconds": pa.array(MOMENTS, pa.timestamp("s")),
    "zoned nanoseconds": pa.array(MOMENTS, pa.timestamp("ns", "Asia/Tokyo")),
    "chunks": pa.chunked_array([MOMENTS[:1], MOMENTS[1:]]),
    "slice": pa.array([AFTER, *MOMENTS])[1:],
    "dictionary": pa.array([BEFORE.isoformat(), AFTER.isoformat(), None]).dictionary_encode(),
    "numpy": np.array(MOMENTS, "datetime64[ms]"),
    "pandas": pd.Series(MOMENTS),
    "pandas values": pd.Series(MOMENTS).tolist(),
    "polars": pl.Series(MOMENTS),
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_of_every_kind(kind: str) -> None:
    with pytest.warns(RuntimeWarning, match="row 3.*has no time"):
        verdicts = Sieve("idx").decide([REFUSED] * 3, TIMES[kind])
    assert verdicts["robots_preference"].to_pylist() == ["none", "disallow", "unknown"]


def test_a_date_does_not_cut_the_datetimes_after_it() -> None:
    assert Sieve("idx").keep([REFUSED] * 3, [date(2026, 11, 9), BEFORE, AFTER]) == [True, True, False]


@pytest.mark.parametrize("column", [list, tuple, pa.array, pd.Series, pd.Categorical, pl.Series, np.array])
def test_urls_of_every_kind(column: Any) -> None:  # noqa: ANN401
    verdicts = Sieve("idx").decide(column([REFUSED, None, "a\nb", ALLOWED]), [WHEN] * 4)
    assert verdicts["robots_reason"].to_pylist() == ["rule", "invalid_url", "invalid_url", "rule"]


def test_no_rows_and_many_batches() -> None:
    sieve = Sieve("idx", assume_time=AFTER)
    assert sieve.decide([], []) == sieve.schema.empty_table()
    assert sieve.keep([REFUSED, ALLOWED, ALLOWED] * 50_000) == [False, True, True] * 50_000


def test_wrong_arguments() -> None:
    sieve = Sieve("idx")
    with pytest.raises(TypeError, match="batched=True"):
        sieve.keep(REFUSED, WHEN)
    with pytest.raises(TypeError, match="URLs are of type int64"):
        sieve.keep([1], [WHEN])
    with pytest.raises(TypeError, match="times are of type bool"):
        sieve.keep([REFUSED], [True])
    with pytest.raises(ValueError, match="2 URLs but 1 times"):
        sieve.keep([REFUSED, ALLOWED], [WHEN])
    with pytest.raises(ValueError, match="no column 'date'.*time_column"):
        list(sieve.keep_batches([pa.record_batch({"url": [REFUSED]})]))
    with pytest.raises(Error, match="nowhere"):
        Sieve("nowhere")
    with pytest.raises(Error, match="careless"):
        Sieve("idx", "careless")


def test_a_failure_has_the_text_of_the_binary() -> None:
    sieve = Sieve("idx")
    with pytest.raises(Error, match="day and month could be swapped"):
        sieve.keep([REFUSED], ["11/12/2026"])
    assert sieve.keep([REFUSED], [WHEN]) == [False]


def test_batches() -> None:
    sieve = Sieve("idx")
    batch = pa.record_batch({"link": [REFUSED, ALLOWED], "at": [WHEN, WHEN]})
    batches = [batch, batch[:0]]
    assert list(sieve.keep_batches(batches, "link", "at")) == [batch[1:], batch[:0]]

    annotated = list(sieve.annotate_batches(batches, "link", "at"))
    assert [part["robots_keep"].to_pylist() for part in annotated] == [[False, True], []]
    with pytest.raises(ValueError, match="already"):
        list(sieve.annotate_batches(annotated, "link", "at"))


def test_a_pickle_names_index_and_policy_and_works_elsewhere(monkeypatch: pytest.MonkeyPatch) -> None:
    sieve = Sieve("idx")
    pickled = pickle.dumps(sieve)
    assert sieve.index_identity.encode() in pickled
    assert sieve.policy_sha256.encode() in pickled

    monkeypatch.chdir("testdata")
    assert pickle.loads(pickled).keep([REFUSED], [WHEN]) == [False]


def test_a_changed_index_is_refused() -> None:
    sieve = Sieve("idx")
    pickled = pickle.dumps(sieve)
    assert sieve.keep([ALLOWED], [WHEN]) == [True]

    opt_out("wiki.example")
    for old in (sieve, pickle.loads(pickled)):
        with pytest.raises(ChangedError, match="the index .*idx has changed"):
            old.keep([ALLOWED], [WHEN])
    assert pickle.dumps(sieve) != pickled
    assert Sieve("idx").keep([ALLOWED], [WHEN]) == [False]


def test_a_copy_of_the_index_is_no_change() -> None:
    sieve = Sieve("idx")
    shutil.move("idx", "old")
    shutil.copytree("old", "idx")
    assert sieve.keep([REFUSED], [WHEN]) == [False]


def test_a_changed_policy_is_refused() -> None:
    policy = Path("mine.yaml")
    policy.write_text("extends: draft\n")
    sieve = Sieve("idx", policy)
    policy.write_text("extends: cautious\n")
    with pytest.raises(ChangedError, match="the policy .*mine.yaml has changed"):
        sieve.keep([ALLOWED], [WHEN])
