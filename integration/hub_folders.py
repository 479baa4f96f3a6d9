"""Filters Hugging Face folders, and loads the outputs with the datasets library.

Usage: hub_folders.py FILTER FOLDER
"""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import datasets

FILTER = sys.argv[1]
RUNS = itertools.count()
KINDS = ("kept", "dropped", "annotated")

Urls = dict[str, list[str]]

CARD = """---
license: odc-by
size_categories: [n<1K]
configs:
- config_name: main
  default: true
  data_files:
  - {split: train, path: data/*}
  - {split: test, path: [holdout/a.EXT, holdout/b.EXT]}
  - {split: refused, path: refused/*}
- config_name: small
  data_dir: holdout
dataset_info:
- config_name: main
  features: &features
  - {name: url, dtype: string}
  - {name: text, dtype: string}
  splits:
  - {name: train, num_examples: 5, num_bytes: 100}
  - {name: test, num_examples: 3, num_bytes: 100}
  - {name: refused, num_examples: 1, num_bytes: 100}
- config_name: small
  features: *features
---
A row looks like this: SECRET
"""


def rows(hosts: str, mark: str) -> datasets.Dataset:
    """Each host is ok, no (which has opted out) or new (which is unknown)."""
    urls = [f"https://{host}.example/{mark}/{n}" for n, host in enumerate(hosts.split())]
    return datasets.Dataset.from_dict({"url": urls, "text": ["SECRET" if is_refused(u) else "plain" for u in urls]})


def is_refused(url: str) -> bool:
    return url.startswith("https://no.")


def put(folder: str, files: dict[str, str]) -> None:
    for name, hosts in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        data = rows(hosts, str(path))
        {".parquet": data.to_parquet, ".jsonl": data.to_json, ".csv": data.to_csv}[path.suffix](str(path))


def run(*args: str) -> Path:
    out = Path(f"out{next(RUNS)}")
    job = ["--index", "idx", "--assume-time", "2026-11-20", "--write", ",".join(KINDS), "--out", str(out)]
    subprocess.run([FILTER, "run", *job, *args], check=True)
    subprocess.run([FILTER, "verify", "--index", "idx", str(out)], check=True)
    for file in filter(Path.is_file, (out / "kept").rglob("*")):
        assert b"SECRET" not in file.read_bytes() and file.suffix != ".py", file
    return out


def urls_of(splits: datasets.DatasetDict) -> Urls:
    return {str(name): list(split["url"]) for name, split in splits.items()}


def select(before: Urls, kind: str) -> Urls:
    wanted = {"kept": [False], "dropped": [True], "annotated": [False, True]}[kind]
    return {name: [url for url in urls if is_refused(url) in wanted] for name, urls in before.items()}


def agree(loaded: datasets.DatasetDict, want: Urls, kind: str) -> None:
    assert urls_of(loaded) == want, (kind, urls_of(loaded), want)
    if kind == "annotated":
        for split in loaded.values():
            assert list(split["robots_keep"]) == [not is_refused(url) for url in split["url"]]


def with_rows(splits: Urls) -> Urls:
    return {name: urls for name, urls in splits.items() if urls}


def check_repository(folder: str, out: Path, config: str | None = None, kinds: tuple[str, ...] = KINDS) -> None:
    before = urls_of(datasets.load_dataset(folder, config))
    for kind in kinds:
        agree(datasets.load_dataset(str(out / kind), config), with_rows(select(before, kind)), kind)


def stated_splits(ending: str) -> None:
    folder = f"stated-{ending}"
    shards = {"data/0": "no no", "data/1": "ok no new", "holdout/a": "no", "holdout/b": "ok ok", "refused/a": "no"}
    put(folder, {f"{name}.{ending}": hosts for name, hosts in shards.items()})
    Path(folder, "README.md").write_text(CARD.replace("EXT", ending))
    Path(folder, "loader.py").write_text("SECRET = 1\n")
    out = run(folder)
    check_repository(folder, out)
    check_repository(folder, out, "small", ("kept",))
    check_repository(folder, run("--skip-empty", f"{folder}/**/*.{ending}"), kinds=("kept",))


def same_card_with_other_rows() -> None:
    """The library must not answer for the second kept folder from its cache of the first."""
    for folder, hosts in {"first": "ok no", "second": "no ok ok"}.items():
        put(folder, {"a.parquet": hosts})
        Path(folder, "README.md").write_text("---\nconfigs:\n- {config_name: default, data_files: a.parquet}\n---\n")
        check_repository(folder, run(folder), kinds=("kept",))


def implied_splits() -> None:
    layouts = [
        ["data/train-00000-of-00002", "data/train-00001-of-00002", "data/extra-00000-of-00001", "unused"],
        ["training/[a]", "training/[b]", "en/my-dev/a", "test"],
        ["a/train_0", "a/train_1", "my.eval1", "contest"],
        ["a", "b/c", "d", "__old/e"],
    ]
    for n, names in enumerate(layouts):
        folder = f"implied-{n}"
        put(folder, {f"{name}.jsonl": "ok no" if i else "no" for i, name in enumerate(names)})
        Path(folder, "README.md").write_text("---\nlicense: mit\n---\n")
        check_repository(folder, run(folder), kinds=("kept",))


def legacy_infos() -> None:
    put("legacy", {"train-0.parquet": "no", "train-1.parquet": "ok", "test.parquet": "no new"})
    info = {
        "features": rows("ok", "").features.to_dict(),
        "description": "SECRET",
        "splits": {name: {"name": name, "num_examples": 2, "num_bytes": 9} for name in ("train", "test")},
    }
    Path("legacy/dataset_infos.json").write_text(json.dumps({"someone--legacy": info}))
    check_repository("legacy", run("legacy"))


def saved() -> None:
    splits = datasets.DatasetDict(train=rows("no no ok no new ok", "train"), test=rows("no", "test"))
    splits.save_to_disk("saved", num_shards={"train": 3, "test": 1})
    before = urls_of(splits)
    out = run("saved")
    fingerprints = {datasets.load_from_disk("saved/train")._fingerprint}
    for kind in KINDS:
        loaded = datasets.load_from_disk(str(out / kind))
        agree(loaded, select(before, kind), kind)
        fingerprints.add(loaded["train"]._fingerprint)
    assert len(fingerprints) == 4, fingerprints

    kept = select(before, "kept")
    agree(datasets.load_from_disk(str(run("--skip-empty", "saved") / "kept")), with_rows(kept), "kept")
    assert list(datasets.load_from_disk(str(run("saved/train") / "kept"))["url"]) == kept["train"]


def main() -> None:
    os.chdir(sys.argv[2])
    datasets.disable_progress_bars()
    Path("robots").mkdir()
    Path("robots/no.example").write_text("User-agent: __usage_ai-training\nDisallow: /\n")
    Path("robots/ok.example").write_text("User-agent: *\nAllow: /\n")
    subprocess.run([FILTER, "index", "add", "--index", "idx", "--fetched-at", "2026-11-01", "robots"], check=True)

    for ending in ("parquet", "jsonl", "csv"):
        stated_splits(ending)
    same_card_with_other_rows()
    implied_splits()
    legacy_infos()
    saved()
    print("every folder loads")


if __name__ == "__main__":
    main()
