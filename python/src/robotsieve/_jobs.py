"""Whole jobs: filter estimate, filter run and filter fetch."""

import collections
import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping

from robotsieve import _process
from robotsieve._errors import Error, Summary
from robotsieve._flags import Location, Option, flags

Inputs = Location | Iterable[Location]

LINES_KEPT = 200  # of standard error, for the exception
SECONDS_TO_TIDY_UP = 5


def estimate(*inputs: Inputs, **options: Option) -> Summary:
    """Tells what each policy would drop as filter estimate does, and returns its result. A failure raises Error.

    Each option is a flag: sample="all" is --sample=all, and policy=["draft", "strict"] compares those two.
    """
    return _job("estimate", inputs, options)


def run(*inputs: Inputs, **options: Option) -> Summary:
    """Filters a corpus as filter run does, and returns its summary. A failure raises Error.

    Each option is a flag: max_unknown=0.2 is --max-unknown=0.2.
    """
    return _job("run", inputs, options)


def fetch(*inputs: Inputs, **options: Option) -> Summary:
    """Gets a corpus's captures as filter fetch does, and returns its summary. A failure raises Error.

    Each option is a flag: from_=["cc", "wayback"] is --from=cc --from=wayback.
    """
    return _job("fetch", inputs, options)


def _job(command: str, inputs: Iterable[Inputs], options: Mapping[str, Option]) -> Summary:
    status, printed, said = _execute([command, "--json", *flags(options), "--", *_names(inputs)])
    try:
        summary: Summary = json.loads(printed)
    except ValueError:
        raise Error(_process.describe_end(command, status, said), status) from None

    if status != 0:
        message = summary.pop("error", said)
        raise Error(_process.describe_end(command, status, message), status, summary or None)
    return summary


def _names(inputs: Iterable[Inputs]) -> list[str]:
    names: list[str] = []
    for given in inputs:
        locations = [given] if isinstance(given, str | os.PathLike) else given
        names.extend(os.fsdecode(location) for location in locations)
    return names


def _execute(arguments: list[str]) -> tuple[int, bytes, str]:
    """Returns the status, the output and the end of standard error, which it also passes on as it comes."""
    said: collections.deque[str] = collections.deque(maxlen=LINES_KEPT)
    with tempfile.TemporaryFile() as output:
        child = _process.start(arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
        assert child.stderr is not None
        with io.TextIOWrapper(child.stderr, encoding="utf-8", errors="replace") as lines:
            try:
                for line in lines:
                    said.append(line)
                    print(line, end="", file=sys.stderr, flush=True)
                status = child.wait()
            except BaseException:
                child.terminate()
                _process.stop(child, SECONDS_TO_TIDY_UP)
                raise

        output.seek(0)
        return status, output.read(), "".join(said)
