"""A step for datatrove's pipelines."""

import pyarrow as pa
from datatrove.data import Document, DocumentsPipeline
from datatrove.pipeline.filters.base_filter import BaseFilter
from datatrove.pipeline.writers.disk_base import DiskWriter

from robotsieve._columns import TEXT, json_column, time_column, url_column
from robotsieve._flags import Location, Option
from robotsieve._sieve import DEFAULT_POLICY, Sieve

__all__ = ["RobotsFilter"]

Result = bool | tuple[bool, str]

USUAL_KEYS = ""  # in place of a key: those that filter run looks for


class RobotsFilter(BaseFilter):  # type: ignore[misc]
    """Drops the documents that the policy drops, with robots_decided_by as the reason.

    The URL and the time of retrieval are in a document's metadata, under the keys that filter run looks for, unless
    url_key or time_key names another. A dropped document gets the verdict columns in its metadata, as text, for the
    exclusion writer to record. The statistics count the documents by robots_evidence. Options are those of a Sieve.
    """

    name = "🤖 robots.txt"

    def __init__(
        self,
        index: Location,
        policy: Location = DEFAULT_POLICY,
        exclusion_writer: DiskWriter | None = None,
        *,
        url_key: str = USUAL_KEYS,
        time_key: str | None = USUAL_KEYS,
        batch_size: int = 1000,
        **options: Option,
    ) -> None:
        super().__init__(exclusion_writer, batch_size)
        self.sieve = Sieve(index, policy, **options)
        self.sieve.close()  # the tasks work on copies
        self.url_key = url_key
        self.time_key = time_key
        self._keys_seen: set[str] = set()

    def filter(self, doc: Document) -> Result:
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch: list[Document]) -> list[Result]:
        verdicts = self.sieve._ask(self._rows(batch))
        for grade, count in self.sieve._count(verdicts).items():
            self.stat_update(f"evidence_{grade}", value=count)

        results: list[Result] = [True] * len(batch)
        dropped = [row for row, keep in enumerate(verdicts["robots_keep"].to_pylist()) if not keep]
        if not dropped:
            return results

        for row, verdict in zip(dropped, verdicts.take(dropped).to_pylist(), strict=True):
            batch[row].metadata.update({column: _evidence(value) for column, value in verdict.items()})
            results[row] = (False, verdict["robots_decided_by"])
        return results

    def run(self, data: DocumentsPipeline, rank: int = 0, world_size: int = 1) -> DocumentsPipeline:
        with self.sieve:
            yield from super().run(data, rank, world_size)

    def _rows(self, batch: list[Document]) -> pa.Table:
        """The binary looks in the column json for whatever has no column of its own."""
        columns = {}
        if self.url_key != USUAL_KEYS:
            columns["url"] = url_column(self._values(batch, self.url_key, "url_key"))

        if self.time_key is None:
            columns["date"] = pa.nulls(len(batch), TEXT)
        elif self.time_key != USUAL_KEYS:
            columns["date"] = time_column(self._values(batch, self.time_key, "time_key"))

        if USUAL_KEYS in (self.url_key, self.time_key):
            columns["json"] = json_column(doc.metadata for doc in batch)
        return pa.table(columns)

    def _values(self, batch: list[Document], key: str, option: str) -> list[object]:
        """Some documents may lack a key. If all have so far, it is misnamed, and every row would be unknown."""
        if any(key in doc.metadata for doc in batch):
            self._keys_seen.add(key)
        if batch and key not in self._keys_seen:
            first = batch[0]
            raise ValueError(f"document {first.id!r} has no {key!r} in its metadata {[*first.metadata]}: give {option}")
        return [doc.metadata.get(key) for doc in batch]


def _evidence(value: object) -> str:
    """Text, and never None: datatrove's Parquet writer takes the types of a whole file from its first document."""
    return "" if value is None else str(value)
