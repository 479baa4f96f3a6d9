import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq
import pyspark
import pytest
from kit import missing, run_example, verdicts_of_a_run
from pyspark.sql import SparkSession


@pytest.fixture
def spark(folder: None, monkeypatch: pytest.MonkeyPatch) -> Iterator[SparkSession]:
    """A cluster whose executor is a process of its own, with another working directory."""
    if shutil.which("java") is None:
        missing("Java")

    # The local cluster writes below SPARK_HOME, so it gets a folder of links.
    home = Path("spark-home").absolute()
    home.mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__path__[0], part))
    monkeypatch.setenv("SPARK_HOME", str(home))
    monkeypatch.setenv("SPARK_SCALA_VERSION", "2.13")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # starts sooner

    builder = SparkSession.builder.master("local-cluster[1,2,1024]")
    settings = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", "spark.sql.session.timeZone": "+09:00"}
    with builder.config(map=dict(settings)).getOrCreate() as session:
        yield session


def test_map_in_arrow(spark: SparkSession) -> None:
    variables = run_example("Spark", spark=spark)
    ids = pq.read_table("testdata/corpus/part-0.parquet")["id"].to_pylist()
    verdicts = verdicts_of_a_run("part-0.parquet")
    wanted = dict(zip(ids, verdicts.to_pylist(), strict=True))

    kept = sorted(row.id for row in variables["kept"].collect())
    assert kept == sorted(name for name, verdict in wanted.items() if verdict["robots_keep"])
    assert 0 < len(kept) < len(ids)

    annotated = variables["annotated"].toArrow()
    found = annotated.select(verdicts.column_names).to_pylist()
    assert dict(zip(annotated["id"].to_pylist(), found, strict=True)) == wanted
