"""Filters a folder like img2dataset's, and reads the outputs with the webdataset library.

Usage: webdataset_readers.py FILTER FOLDER
"""

import json
import random
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import webdataset as wds

Sample = dict[str, bytes]

# Each name with its TarWriter's compression. In the last shard every sample is dropped.
SHARDS: dict[str, str | bool] = {
    "00000.tar": False,
    "00001.tgz": "gz",
    "00002.tar.xz": "xz",
    "00003.tar.bz2": "bz2",
    "00004.tar": False,
}
URLS_IN_SHARD = 12


def write_shard(path: Path, number: int) -> None:
    """Beside the shard go its statistics, and a table that also lists the downloads that failed."""
    listed = []
    with path.open("wb") as stream, wds.TarWriter(stream, compress=SHARDS[path.name]) as shard:
        for i in range(URLS_IN_SHARD):
            key = f"{number:05}{i:04}"
            host = "no" if i % 3 == 0 or number == len(SHARDS) - 1 else "ok"
            status = "failed_to_download" if i % 5 == 4 else "success"
            meta = {"url": f"https://{host}.example/{key}.jpg", "key": key, "status": status}
            listed.append(meta)
            if status == "success":
                # The picture repeats itself, which is quick to compress, and the shard takes several batches.
                picture = random.Random(key).randbytes(1000) * 130
                shard.write({"__key__": key, "jpg": picture, "txt": f"café {i}", "json": json.dumps(meta, indent=4)})
    pq.write_table(pa.Table.from_pylist(listed), path.with_name(f"{number:05}.parquet"))
    path.with_name(f"{number:05}_stats.json").write_text(json.dumps({"count": URLS_IN_SHARD}, indent=4))


def read_shard(path: Path) -> dict[str, Sample]:
    samples = wds.WebDataset(str(path), shardshuffle=False, empty_check=False)
    return {s["__key__"]: {suffix: s[suffix] for suffix in s if not suffix.startswith("__")} for s in samples}


def check_shard(corpus: Path, out: Path, name: str) -> None:
    samples = read_shard(corpus / name)
    dropped = {key: sample for key, sample in samples.items() if b"//no." in sample["json"]}
    kept = {key: sample for key, sample in samples.items() if key not in dropped}
    assert dropped, name
    assert read_shard(out / "kept" / name) == kept, name
    assert read_shard(out / "dropped" / name) == dropped, name

    annotated = read_shard(out / "annotated" / name)
    assert list(annotated) == list(samples), name
    for key, sample in samples.items():
        meta = json.loads(annotated[key]["json"])
        assert meta["robots_keep"] == (key in kept), key
        assert json.loads(sample["json"]).items() <= meta.items(), key
        assert annotated[key] | {"json": sample["json"]} == sample, key

    number = name.split(".")[0]
    assert not (out / "kept" / f"{number}.parquet").exists(), name
    assert pq.read_table(out / "verdicts" / f"{number}.tar.parquet").num_rows == len(samples), name


def main(binary: str, folder: Path) -> None:
    corpus = folder / "images"
    corpus.mkdir()
    for number, name in enumerate(SHARDS):
        write_shard(corpus / name, number)
    captures = folder / "captures.jsonl"
    body = "User-agent: __usage_ai-training\nDisallow: /\n"
    capture = {"url": "https://no.example/robots.txt", "fetched_at": "2026-11-01", "status": 200, "body": body}
    captures.write_text(json.dumps(capture))

    index = folder / "index"
    out = folder / "out"
    options = ["--assume-time", "2026-11-20", "--write", "kept,dropped,annotated,verdicts"]
    subprocess.run([binary, "index", "add", "--index", index, captures], check=True)
    subprocess.run([binary, "run", "--index", index, "--out", out, *options, corpus], check=True)
    subprocess.run([binary, "verify", "--index", index, out], check=True)

    for name in SHARDS:
        check_shard(corpus, out, name)
    print(f"{len(SHARDS)} shards agree")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
