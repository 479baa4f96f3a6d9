"""What the checks of Delta and Iceberg tables share. They are given the binary and an empty folder to work in."""

import json
import os
import subprocess
import sys
from pathlib import Path

REFUSING = "https://refusing.example/"
WILLING = "https://willing.example/"


def enter_folder() -> None:
    os.chdir(sys.argv[2])
    bodies = {REFUSING: "User-agent: __usage_ai-training\nDisallow: /\n", WILLING: "User-agent: *\nAllow: /\n"}
    captures = [{"url": f"{site}robots.txt", "fetched_at": "2026-11-01", "body": body} for site, body in bodies.items()]
    Path("robots.jsonl").write_text("".join(json.dumps(capture) + "\n" for capture in captures))
    command("index", "add", "--index", "index", "robots.jsonl")


def url(number: int) -> str:
    return f"{WILLING if number % 3 else REFUSING}{number}"


def command(*args: str, refusal: str = "") -> None:
    done = subprocess.run([sys.argv[1], *args], capture_output=True, text=True, check=False)
    assert (done.returncode != 0) == bool(refusal), (args, done.stdout, done.stderr)
    assert refusal in done.stderr, (args, done.stderr)


def run(out: str, *args: str, refusal: str = "") -> None:
    command("run", "--index", "index", "--out", out, *args, refusal=refusal)
