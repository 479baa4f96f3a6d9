"""Starts the binary, and ends it."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO, NoReturn

BINARY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "filter")

# While a child is being started, this process holds the child's ends of the pipes. A fork made just then by another
# thread would keep them open, and the child's death would go unnoticed. So forks wait.
_starting = threading.Lock()
os.register_at_fork(before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_starting.release)

Stream = int | IO[bytes]


def start(
    arguments: Sequence[str], *, stdin: Stream, stdout: Stream, stderr: Stream, detached: bool = False
) -> "subprocess.Popen[bytes]":
    """Starts a child that ends when this process does, however that happens. Ctrl-C does not reach a detached one.

    The pipes have no buffers, which a fork would flush a second time.
    """
    with _starting:
        return subprocess.Popen(
            [BINARY, *arguments],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            bufsize=0,
            env=os.environ | {"ROBOTSIEVE_PARENT": str(os.getpid())},
            start_new_session=detached,
        )


def stop(child: "subprocess.Popen[bytes]", grace: float) -> int:
    """Gives a child some seconds to end by itself, and returns its status."""
    try:
        return child.wait(grace)
    except subprocess.TimeoutExpired:
        child.kill()
        return child.wait()


def describe_end(command: str, status: int, said: str) -> str:
    how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    return f"filter {command} {how}: {said.strip() or 'it gave no message'}"


def become_filter() -> NoReturn:
    """The command filter."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the binary would inherit that
    os.execv(BINARY, ["filter", *sys.argv[1:]])
