"""Times Sieve.decide beside Protego, on the same rules and URLs. It needs the packages robotsieve and protego.

Protego has less to do: its files are parsed beforehand, and it chooses no capture and gives no evidence.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pyarrow as pa
from protego import Protego

from robotsieve import Sieve

TOKEN = "__usage_ai-training"
FOLDERS = ["news", "blog", "shop", "members", "archive", "docs", "forum", "media", "search", "people"]
CAPTURED = datetime(2026, 11, 10, tzinfo=timezone.utc)


def robots_file(dice: random.Random) -> str:
    """Every file has rules for the token that depend on the path, so that every URL must be matched."""
    lines = ["User-agent: *", "Disallow: /admin/", "", f"User-agent: {TOKEN}", "Disallow: /*.pdf$"]
    for folder in dice.sample(FOLDERS, 3):
        lines += [f"Disallow: /{folder}/", f"Allow: /{folder}/{dice.randrange(100)}"]
    return "\n".join(lines) + "\n"


def make_index(folder: Path, files: dict[str, str]) -> Path:
    snapshots = folder / "snapshots.jsonl"
    with snapshots.open("w") as out:
        for host, body in files.items():
            url = f"https://{host}/robots.txt"
            print(json.dumps({"url": url, "fetched_at": CAPTURED.isoformat(), "status": 200, "body": body}), file=out)

    index = folder / "idx"
    subprocess.run(["filter", "index", "add", "--quiet", "--index", index, snapshots], check=True, stdout=sys.stderr)
    return index


def report(name: str, count: int, repeats: int, work: Callable[[], object]) -> None:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(f"{name:45} {count / statistics.median(seconds):12,.0f} URLs a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--origins", type=int, default=10_000)
    parser.add_argument("--urls", type=int, default=200_000)
    parser.add_argument("--batch", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    dice = random.Random(1)
    files = {f"site{number}.example": robots_file(dice) for number in range(options.origins)}
    hosts = dice.choices(list(files), k=options.urls)
    urls = [
        f"https://{host}/{dice.choice(FOLDERS)}/{dice.randrange(10**6)}/page.{dice.choice(['html', 'php', 'pdf'])}"
        for host in hosts
    ]
    moments = [CAPTURED + timedelta(seconds=dice.randrange(86_400)) for _ in urls]
    texts = [moment.isoformat() for moment in moments]
    parsed = {host: Protego.parse(body) for host, body in files.items()}

    def by_protego() -> list[bool]:
        return [parsed[host].can_fetch(url, TOKEN) for host, url in zip(hosts, urls, strict=True)]

    with tempfile.TemporaryDirectory() as folder, Sieve(make_index(Path(folder), files), "draft") as sieve:
        if sieve.keep(urls, texts) != by_protego():
            sys.exit("robotsieve and Protego do not keep the same URLs")

        def time_sieve(name: str, urls: pa.Array, times: pa.Array) -> None:
            def work() -> None:
                for start in range(0, len(urls), options.batch):
                    end = start + options.batch
                    sieve.decide(urls[start:end], times[start:end])

            report(f"Sieve.decide, {name}", len(urls), options.repeats, work)

        time_sieve("lists of strings", urls, texts)
        time_sieve("times as datetimes", urls, moments)
        time_sieve("Arrow arrays with timestamps", pa.array(urls), pa.array(moments))
        report("Protego", len(urls), options.repeats, by_protego)


if __name__ == "__main__":
    main()
