"""Checks with pyarrow that --carry-columns keeps types and values. Arguments: the binary, captures, a folder."""

import datetime
import decimal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

binary, captures, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
REPEATS = 12_000  # several batches and pages


def column(kind: pa.DataType, low: object, high: object) -> pa.Array:
    return pa.array([low, None, high] * REPEATS, kind)


DAY = datetime.date(1969, 12, 31)
SAME = {
    "i8": column(pa.int8(), -128, 127),
    "i16": column(pa.int16(), -(2**15), 1),
    "i32": column(pa.int32(), -(2**31), 1),
    "i64": column(pa.int64(), -(2**63), 2**63 - 1),
    "u8": column(pa.uint8(), 0, 255),
    "u16": column(pa.uint16(), 0, 2**16 - 1),
    "u32": column(pa.uint32(), 0, 2**32 - 1),
    "u64": column(pa.uint64(), 0, 2**64 - 1),
    "f32": column(pa.float32(), 0.1, float("inf")),
    "f64": column(pa.float64(), 0.1, -1e300),
    "flag": column(pa.bool_(), False, True),
    "text": column(pa.string(), "", "é"),
    "bytes": column(pa.binary(), b"", b"\xff\x00"),
    "digest": column(pa.binary(3), b"\x00\x00\x00", b"\xff\xfe\xfd"),
    "nanos": column(pa.timestamp("ns"), -1, 1_700_000_000_123_456_789),
    "micros": column(pa.timestamp("us", "UTC"), -1, 1_700_000_000_123_456),
    "day": column(pa.date32(), DAY, datetime.date(2026, 1, 1)),
    "price": column(pa.decimal128(30, 2), decimal.Decimal("-1.10"), decimal.Decimal(10**27)),
    "nothing": pa.nulls(3 * REPEATS),
}
# Parquet's schema has no word for these types, so each becomes its nearest.
NEAREST = {
    "category": (SAME["text"].dictionary_encode(), pa.string()),
    "large": (column(pa.large_string(), "", "x"), pa.string()),
    "seconds": (column(pa.timestamp("s", "Europe/Paris"), -1, 1_700_000_000), pa.timestamp("ms", "UTC")),
}
table = pa.table(
    {
        "url": ["https://news.example/a"] * (3 * REPEATS),
        "meta": pa.array([{"n": 2**64 - 1}, None, {"n": None}] * REPEATS, pa.struct([("n", pa.uint64())])),
        "tags": column(pa.list_(pa.string()), [], ["a"]),
        **SAME,
        **{name: values for name, (values, _) in NEAREST.items()},
    }
)
wanted = pa.table(
    {
        "url": table["url"],
        "meta.n": pa.array([2**64 - 1, None, None] * REPEATS, pa.uint64()),
        **SAME,
        **{name: values.cast(kind) for name, (values, kind) in NEAREST.items()},
    }
)

corpus = folder / "corpus"
corpus.mkdir()
pq.write_table(table, corpus / "dictionary.parquet", row_group_size=25_000)
pq.write_table(table, corpus / "plain.parquet", use_dictionary=False, data_page_version="2.0")
with pa.ipc.new_file(corpus / "ipc.arrow", table.schema) as writer:
    writer.write_table(table, max_chunksize=25_001)

index = folder / "index"
subprocess.run([binary, "index", "add", "--index", index, captures], check=True)


def carry(out: str, names: str) -> subprocess.CompletedProcess[str]:
    job = ["run", "--index", str(index), "--assume-time", "2026-12-01", "--out", str(folder / out), str(corpus)]
    return subprocess.run([binary, *job, "--carry-columns", names], capture_output=True, text=True, check=False)


done = carry("out", ",".join(wanted.column_names))
assert done.returncode == 0, done.stderr
subprocess.run([binary, "verify", "--index", index, folder / "out"], check=True)
for stem in ("dictionary", "plain", "ipc"):
    got = pq.read_table(folder / "out" / "verdicts" / f"{stem}.parquet")
    for name in wanted.column_names:
        assert got[name].equals(wanted[name]), (stem, name, got[name].type, got[name][:3])

for name, cause in (("meta", "is a group"), ("tags", "is a list")):
    refused = carry(name, name)
    assert refused.returncode == 1 and refused.stderr.count(f'"{name}" {cause}') == 3, refused.stderr

print(f"{wanted.num_columns} columns agree")
