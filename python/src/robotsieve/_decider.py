"""One running filter decide, and the Arrow streams to and from it."""

import contextlib
import os
import subprocess
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa

from robotsieve import _process
from robotsieve._errors import Error

MESSAGE_BYTES = 8192  # of standard error, for the exception
SECONDS_TO_FAIL = 2


class Pipe:
    """Reads and writes whole, as pyarrow expects and a pipe without a buffer does not."""

    closed = False

    def __init__(self, file: IO[bytes] | None) -> None:
        assert file is not None
        self.file = file

    def read(self, size: int) -> bytes:
        parts = []
        while size > 0:
            part = self.file.read(min(size, 1 << 16))
            if not part:
                break
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def write(self, data: pa.Buffer) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self.file.write(rest) :]


class Decider:
    """Serves one thread at a time, in the process that made it. Any exception closes it."""

    def __init__(self, flags: Sequence[str]) -> None:
        # A file, because a pipe that nobody reads would block the child.
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.heard = 0  # bytes of it
        self.child = _process.start(
            ["decide", "--arrow", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            detached=True,
        )
        self.close = weakref.finalize(self, _release, self.child, self.errors, os.getpid())
        self.questions = Pipe(self.child.stdin)
        self.schema: pa.Schema | None = None  # of the questions, which the first batch settles

        with self._talking():
            self.answers = pa.ipc.open_stream(Pipe(self.child.stdout))

    def takes(self, schema: pa.Schema) -> bool:
        """Whether batches of this schema can follow those that were sent."""
        return self.schema is None or self.schema == schema

    def decide(self, pages: pa.RecordBatch) -> pa.RecordBatch:
        with self._talking():
            if self.schema is None:
                self.schema = pages.schema
                self.questions.write(pages.schema.serialize())
            self.questions.write(pages.serialize())
            verdicts = next(self.answers, None)  # a StopIteration could silently end the caller's loop
            if verdicts is None:
                raise EOFError("the verdicts ended early")
            if verdicts.num_rows != pages.num_rows:
                raise Error(f"filter decide gave {verdicts.num_rows} verdicts for {pages.num_rows} rows")

        said = self._news().strip()
        if said:
            warnings.warn(said, RuntimeWarning, stacklevel=2)
        return verdicts

    def _news(self) -> str:
        """What the child has written to standard error since the last look."""
        news = os.pread(self.errors.fileno(), MESSAGE_BYTES, self.heard)
        self.heard += len(news)
        return news.decode(errors="replace")

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        """After an exchange that broke off, the next answer could belong to the wrong question. So the child goes."""
        try:
            yield
        except (OSError, EOFError, pa.ArrowException) as broken:
            failure = self._failure()
            self.close()
            raise failure from broken
        except BaseException:
            self.close()
            raise

    def _failure(self) -> Error:
        status = _process.stop(self.child, SECONDS_TO_FAIL)
        return Error(_process.describe_end("decide", status, self._news()), status)


def _release(child: "subprocess.Popen[bytes]", errors: IO[bytes], owner: int) -> None:
    if os.getpid() == owner:
        child.kill()
        child.wait()
    else:
        child.returncode = 0  # a fork leaves its parent's child alone, and must not warn that it still runs

    for file in (child.stdin, child.stdout, errors):
        if file is not None:
            file.close()
