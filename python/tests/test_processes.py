import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from conftest import Site
from kit import ALLOWED, REFUSED, WHEN, binaries, runs, wait_until

import robotsieve
from robotsieve import Error, Sieve


def answers_rightly(sieve: Sieve, count: int) -> bool:
    return sieve.keep([REFUSED] * count + [ALLOWED], [WHEN] * (count + 1)) == [False] * count + [True]


def suspend_the_child() -> psutil.Process:
    (child,) = binaries()
    child.suspend()
    os.waitpid(child.pid, os.WUNTRACED)  # until all its threads have stopped
    return child


def test_threads_share_a_sieve_made_by_a_thread_that_has_ended() -> None:
    with ThreadPoolExecutor(1) as maker:
        sieve = maker.submit(Sieve, "idx").result()
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda count: answers_rightly(sieve, count), range(0, 3000, 30)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forks_while_a_thread_is_deciding() -> None:
    sieve = Sieve("idx")
    child = suspend_the_child()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(answers_rightly, sieve, 7)
        wait_until(sieve._lock.locked)
        fork = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not answers_rightly(sieve, 3)))
        fork.start()
        fork.join(20)
        fork.kill()
        child.resume()
        assert fork.exitcode == 0
        assert waiting.result()
    assert binaries() == [child]


@pytest.mark.parametrize("count", [1, 50_000], ids=["while reading", "while writing"])
def test_a_child_that_dies_raises(count: int) -> None:
    sieve = Sieve("idx")
    child = suspend_the_child()
    threading.Timer(0.1, child.kill).start()
    with pytest.raises(Error, match="killed by signal 9"):
        answers_rightly(sieve, count)
    assert answers_rightly(sieve, 2)


def test_an_interrupted_call_leaves_no_answer_for_the_next() -> None:
    sieve = Sieve("idx")
    child = suspend_the_child()
    signal.signal(signal.SIGUSR1, signal.default_int_handler)  # Polars has taken over SIGINT
    threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1]).start()
    with pytest.raises(KeyboardInterrupt):
        sieve.keep([ALLOWED], [WHEN])
    assert not runs(child)
    assert sieve.keep([REFUSED], [WHEN]) == [False]


def test_the_child_ends_with_its_sieve() -> None:
    with Sieve("idx") as sieve:
        assert len(binaries()) == 1
    assert binaries() == []

    assert answers_rightly(sieve, 1)
    del sieve
    assert binaries() == []


PARENT = """
import os, sys, threading, robotsieve
sieve = robotsieve.Sieve("idx")
live = dict(from_="live", allow_private=True, contact="nobody@example.org")
threading.Thread(target=lambda: robotsieve.fetch("pages.csv", index="fetched", **live)).start()
threading.Thread(target=lambda: robotsieve.run(sys.argv[1] + "/a.csv", index="idx", out="out")).start()
sys.stdin.readline()
if os.fork() == 0:
    print("forked", flush=True)
sys.stdin.read()
os._exit(0)
"""


def test_no_child_outlives_a_killed_parent_whose_fork_holds_the_pipes(site: Site) -> None:
    command = [sys.executable, "-c", PARENT, site.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdin and parent.stdout
        wait_until(lambda: len(binaries(parent.pid)) == 3)
        print(file=parent.stdin, flush=True)
        assert parent.stdout.readline() == "forked\n"
        children = binaries(parent.pid)
        (fork,) = set(psutil.Process(parent.pid).children()) - set(children)
        assert len(children) == 3

        parent.kill()
        wait_until(lambda: not any(map(runs, children)))
        assert runs(fork)


def test_a_job_that_is_killed_raises(site: Site) -> None:
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(robotsieve.run, f"{site.url}/a.csv", index="idx", out="out")
        assert site.asked.wait(20)
        binaries()[0].kill()
        with pytest.raises(Error, match="filter run was killed by signal 9"):
            job.result()
