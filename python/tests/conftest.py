import os
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from kit import REPOSITORY, add_captures

hub_home = tempfile.TemporaryDirectory()
os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HOME=hub_home.name, AWS_EC2_METADATA_DISABLED="true")


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test works in a folder with testdata and the quick start's idx."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    Path("testdata").symlink_to(REPOSITORY / "testdata")
    add_captures("testdata/snapshots.jsonl")


class Site(ThreadingHTTPServer):
    """A site on loopback that has opted out. While answering is clear, it keeps its callers waiting."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), RobotsHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = threading.Event()
        self.answering = threading.Event()


class RobotsHandler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        self.server.asked.set()
        self.server.answering.wait()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"User-agent: __usage_ai-training\nDisallow: /\n")

    do_HEAD = do_GET


@pytest.fixture
def site() -> Iterator[Site]:
    """Also writes pages.csv, a corpus with one page of the site."""
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        Path("pages.csv").write_text(f"url,date\n{server.url}/page,2026-11-20\n")
        yield server
        server.answering.set()
        server.shutdown()
