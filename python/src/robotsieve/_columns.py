"""Turns URLs and times, as Python programs hold them, into Arrow text. The binary says what the text means."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

# A list, an Arrow array, a pandas or Polars series, or a NumPy array.
Column = Iterable[object]

TEXT = pa.large_string()
PAGES = pa.schema([("url", TEXT), ("date", TEXT)])


def pages(urls: Column, times: Column | None) -> pa.Table:
    url_text = _url_text(_array("urls", urls))
    time_text = pa.nulls(len(url_text), TEXT) if times is None else _times(times)
    if len(time_text) != len(url_text):
        raise ValueError(f"there are {len(url_text)} URLs but {len(time_text)} times: give one time for each URL")
    return pa.table([url_text, time_text], schema=PAGES)


def _array(name: str, values: Column) -> pa.Array:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} is a single value: give a list, and to datasets' filter give batched=True")
    if hasattr(values, "to_arrow"):  # Polars
        values = values.to_arrow()

    array = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
    if pa.types.is_dictionary(array.type):
        return array.cast(array.type.value_type)
    return array


def _is_text(kind: pa.DataType) -> bool:
    return str(kind) in {"null", "string", "large_string", "string_view", "binary", "large_binary", "binary_view"}


def _url_text(array: pa.Array) -> pa.Array:
    if array.null_count == len(array):
        return pa.nulls(len(array), TEXT)
    if not _is_text(array.type):
        raise TypeError(f"the URLs are of type {array.type}: give strings")
    return array.cast(TEXT)


def _times(values: Column) -> pa.Array:
    holds_objects = isinstance(values, list | tuple | Iterator) or str(getattr(values, "dtype", "")) == "object"
    if not holds_objects:
        return _time_text(_array("times", values))

    # Arrow gives mixed values one type: after a date, it would cut datetimes to their days.
    listed = list(values)
    if len(set(map(type, listed)) - {type(None)}) <= 1:
        return _time_text(_array("times", listed))
    return pa.array([_one_time(value) for value in listed], TEXT)


def _one_time(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    text: str | None = _time_text(_array("times", [value]))[0].as_py()
    return text


def _time_text(array: pa.Array) -> pa.Array:
    kind = array.type
    if pa.types.is_timestamp(kind):
        return array.cast(pa.timestamp(kind.unit)).cast(TEXT)  # without its zone, a timestamp is in UTC
    if _is_text(kind) or pa.types.is_date(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return array.cast(TEXT)
    raise TypeError(f"the times are of type {kind}: give strings, datetimes, timestamps or numbers")
