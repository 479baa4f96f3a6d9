import importlib.metadata
import os
import threading
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from robotsieve._columns import Column, pages
from robotsieve._decider import Decider
from robotsieve._errors import ChangedError, Error
from robotsieve._flags import Location, Option, flags

DEFAULT_POLICY = "standard"
BATCH_ROWS = 65_536
RELEASE = importlib.metadata.version("robotsieve")


@dataclass(frozen=True)
class State:
    """What is pickled. Caches such as that of datasets hash it, so it holds all that an answer depends on."""

    index: str
    policy: str
    flags: tuple[str, ...]
    index_identity: str
    policy_sha256: str
    release: str = RELEASE
    outdated: bool = False  # makes a cache miss, after which the Sieve is asked, and refuses


class Sieve:
    """Decides URLs by one index and one policy, as they were when it was made. If either changes, it refuses.

    Threads may share it. A fork or an unpickled copy starts a child process of its own when it is first used.
    Options are further flags of filter decide.
    """

    def __init__(self, index: Location, policy: Location = DEFAULT_POLICY, **options: Option) -> None:
        # Workers may have another working directory.
        index = _absolute(index)
        policy = _absolute(policy) if os.path.isfile(policy) else os.fsdecode(policy)
        words = tuple(flags({"index": index, "policy": policy, **options}))

        stamps = _stamps(index, policy)
        decider = Decider(words)
        self.__setstate__(State(index, policy, words, *_identities(decider)))
        self._decider: Decider | None = decider
        self._stamps = stamps

    @property
    def index_identity(self) -> str:
        return self._state.index_identity

    @property
    def policy_sha256(self) -> str:
        return self._state.policy_sha256

    @property
    def schema(self) -> pa.Schema:
        """The verdict columns."""
        with self._lock:
            return _in_microseconds(self._current().answers.schema)

    @property
    def stats(self) -> Counter[str]:
        """How many of the rows that this Sieve has decided had each robots_evidence. A copy counts its own."""
        with self._lock:
            return self._stats.copy()

    def decide(self, urls: Column, times: Column | None = None) -> pa.Table:
        """Returns the verdict columns, with one row for each URL.

        Times are those of retrieval. If the policy needs them, it is an error that no row has one.
        """
        rows = pages(urls, times)
        verdicts = self._ask(rows)
        if _may_lack_times(verdicts):
            # The binary fails only while no row of its stream has had a time, so a new child must see these rows.
            self.close()
            verdicts = self._ask(rows)

        self._count(verdicts)
        return verdicts

    def keep(self, urls: Column, times: Column | None = None) -> list[bool]:
        """Returns whether to keep each URL."""
        kept: list[bool] = self.decide(urls, times)["robots_keep"].to_pylist()
        return kept

    def keep_batches(
        self, batches: Iterable[pa.RecordBatch], url_column: str = "url", time_column: str | None = "date"
    ) -> Iterator[pa.RecordBatch]:
        """Yields the kept rows of each batch. It suits Spark's mapInArrow."""
        for batch in batches:
            verdicts = self._decide_batch(batch, url_column, time_column)
            yield batch.filter(verdicts["robots_keep"].combine_chunks())

    def annotate_batches(
        self, batches: Iterable[pa.RecordBatch], url_column: str = "url", time_column: str | None = "date"
    ) -> Iterator[pa.RecordBatch]:
        """Yields each batch with the verdict columns after its own. It suits Spark's mapInArrow."""
        for batch in batches:
            verdicts = self._decide_batch(batch, url_column, time_column)
            taken = sorted(set(batch.schema.names) & set(verdicts.schema.names))
            if taken:
                raise ValueError(f"the rows have a column {taken[0]!r} already: drop or rename it")

            columns = batch.columns + [column.combine_chunks() for column in verdicts.columns]
            schema = pa.schema([*batch.schema, *verdicts.schema], batch.schema.metadata)
            yield pa.RecordBatch.from_arrays(columns, schema=schema)

    def close(self) -> None:
        """Ends the child process. A later call starts another."""
        with self._lock:
            self._drop_decider()

    def __enter__(self) -> "Sieve":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Sieve of index {self.index_identity}, policy {self.policy_sha256}>"

    def __getstate__(self) -> State:
        try:
            self._start().close()
        except Error:
            self.close()
            return replace(self._state, outdated=True)
        return self._state

    def __setstate__(self, state: State) -> None:
        self._state = replace(state, outdated=False)
        self._start_afresh()
        _sieves.add(self)

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._decider = None
        self._stamps = []
        self._stats: Counter[str] = Counter()

    def _ask(self, rows: pa.Table) -> pa.Table:
        """Returns the binary's verdicts on rows that have the columns of filter decide --arrow."""
        batches = rows.combine_chunks().to_batches(BATCH_ROWS)
        with self._lock:
            if self._decider is not None and not self._decider.takes(rows.schema):
                self._drop_decider()
            decider = self._current()
            verdicts = [decider.decide(batch) for batch in batches if batch.num_rows > 0]

        table = pa.Table.from_batches(verdicts, decider.answers.schema)
        return table.cast(_in_microseconds(table.schema))

    def _count(self, verdicts: pa.Table) -> dict[str, int]:
        """Adds verdicts to stats, and returns what they add."""
        grades = verdicts["robots_evidence"].value_counts().to_pylist()
        counts = {grade["values"]: grade["counts"] for grade in grades}
        with self._lock:
            self._stats.update(counts)
        return counts

    def _decide_batch(self, batch: pa.RecordBatch, url_column: str, time_column: str | None) -> pa.Table:
        urls = _column(batch, url_column, "url_column")
        times = None if time_column is None else _column(batch, time_column, "time_column")
        return self.decide(urls, times)

    def _current(self) -> Decider:
        """Returns a running child. If a local index or policy was touched, a new child tells whether it changed."""
        stamps = _stamps(self._state.index, self._state.policy)
        if self._decider is not None and self._decider.close.alive and stamps == self._stamps:
            return self._decider

        self._drop_decider()
        self._decider = self._start()
        self._stamps = stamps
        return self._decider

    def _drop_decider(self) -> None:
        if self._decider is not None:
            self._decider.close()
        self._decider = None

    def _start(self) -> Decider:
        state = self._state
        decider = Decider(state.flags)
        index_identity, policy_sha256 = _identities(decider)
        if index_identity == state.index_identity and policy_sha256 == state.policy_sha256:
            return decider

        decider.close()
        changed = f"index {state.index}" if index_identity != state.index_identity else f"policy {state.policy}"
        raise ChangedError(f"the {changed} has changed since this Sieve was made: make a new one")


def _may_lack_times(verdicts: pa.Table) -> bool:
    """Whether a row lacked a time that it needed, and no verdict shows that another row had one."""
    if "invalid_time" not in verdicts["robots_reason"].unique().to_pylist():
        return False

    reasons = verdicts["robots_reason"].to_pylist()
    bases = verdicts["robots_basis"].to_pylist()
    return all(
        reason in ("invalid_time", "invalid_url") or basis == "latest"
        for reason, basis in zip(reasons, bases, strict=True)
    )


def _absolute(location: Location) -> str:
    name = os.fsdecode(location)
    return name if "://" in name or not name else os.path.join(os.getcwd(), name)


def _stamps(*names: str) -> list[int | None]:
    """The times at which local files and folders last changed. A change to an index renames a file into its folder."""
    return [os.stat(name).st_ctime_ns if os.path.exists(name) else None for name in names]


def _identities(decider: Decider) -> tuple[str, str]:
    metadata = decider.answers.schema.metadata
    return metadata[b"index_identity"].decode(), metadata[b"policy_sha256"].decode()


def _in_microseconds(schema: pa.Schema) -> pa.Schema:
    """Spark takes timestamps in no other unit."""
    for place, field in enumerate(schema):
        if pa.types.is_timestamp(field.type):
            schema = schema.set(place, field.with_type(pa.timestamp("us", field.type.tz)))
    return schema


def _column(batch: pa.RecordBatch, name: str, option: str) -> pa.Array:
    if name not in batch.schema.names:
        raise ValueError(f"there is no column {name!r} among {batch.schema.names}: give {option}")
    return batch.column(name)


_sieves: "weakref.WeakSet[Sieve]" = weakref.WeakSet()


def _after_fork() -> None:
    """The children belong to the parent, and a lock may be held by a thread that the fork does not have."""
    for sieve in list(_sieves):
        sieve._start_afresh()


os.register_at_fork(after_in_child=_after_fork)
