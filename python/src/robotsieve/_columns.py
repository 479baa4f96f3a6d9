"""Turns URLs and times, as Python programs hold them, into Arrow text. The binary says what the text means."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import date

import pyarrow as pa

# A list, an Arrow array, a pandas or Polars series, or a NumPy array.
Column = Iterable[object]

TEXT = pa.large_string()


def pages(urls: Column, times: Column | None) -> pa.Table:
    url_text = url_column(urls)
    time_text = pa.nulls(len(url_text), TEXT) if times is None else time_column(times)
    if len(time_text) != len(url_text):
        raise ValueError(f"there are {len(url_text)} URLs but {len(time_text)} times: give one time for each URL")
    return pa.table({"url": url_text, "date": time_text})


def json_column(objects: Iterable[Mapping[str, object]]) -> pa.Array:
    """Spells each mapping as a JSON object, in which the binary finds the URL and the time as a run does."""
    return pa.array([json.dumps(_json_value(mapping)) for mapping in objects], TEXT)


def _json_value(value: object) -> object:
    """What cannot be a URL or a time, or hold one under a key, becomes a null: an embedding, for example."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if getattr(value, "shape", None) == ():  # a NumPy scalar
        return str(value)
    return None


def _array(name: str, values: Column) -> pa.Array:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} is a single value: give a list, and to datasets' filter give batched=True")
    if hasattr(values, "to_arrow"):  # Polars
        values = values.to_arrow()

    array = values if isinstance(values, pa.Array | pa.ChunkedArray) else _convert(values)
    if pa.types.is_dictionary(array.type):
        return array.cast(array.type.value_type)
    return array


def _convert(values: Column) -> pa.Array:
    if isinstance(values, Iterator):
        values = list(values)
    try:
        return pa.array(values, from_pandas=True)
    except UnicodeError:
        return pa.array([_without_surrogates(value) for value in values], from_pandas=True)


def _without_surrogates(value: object) -> object:
    """A lone surrogate has no UTF-8. It becomes U+FFFD, as it does when a run reads it from JSON."""
    if not isinstance(value, str):
        return value
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _as_text(array: pa.Array) -> pa.Array:
    """Bytes that are no UTF-8 pass unchecked, so that they cost their own row at most."""
    return array.cast(TEXT, safe=False)


def _is_text(kind: pa.DataType) -> bool:
    return str(kind) in {"null", "string", "large_string", "string_view", "binary", "large_binary", "binary_view"}


def url_column(urls: Column) -> pa.Array:
    array = _array("urls", urls)
    if array.null_count == len(array):
        return pa.nulls(len(array), TEXT)
    if not _is_text(array.type):
        raise TypeError(f"the URLs are of type {array.type}: give strings")
    return _as_text(array)


def time_column(values: Column) -> pa.Array:
    holds_objects = isinstance(values, list | tuple | Iterator) or str(getattr(values, "dtype", "")) == "object"
    if not holds_objects:
        return _time_text(_array("times", values))

    # Arrow gives mixed values one type: after a date, it would cut datetimes to their days.
    listed = list(values)
    if len(set(map(type, listed)) - {type(None)}) <= 1:
        return _time_text(_array("times", listed))
    return _time_text(_array("times", [_one_time(value) for value in listed]))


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
        return _as_text(array)
    raise TypeError(f"the times are of type {kind}: give strings, datetimes, timestamps or numbers")
