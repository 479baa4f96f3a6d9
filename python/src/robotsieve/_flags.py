"""Turns keyword arguments into flags. Each is one word, --name=value, so that no value can be read as a flag."""

import os
import re
from collections.abc import Mapping, Sequence
from datetime import date

Location = str | os.PathLike[str]
Value = Location | bool | int | float | date
Option = Value | Sequence[Value] | None

# These would change what the binary prints.
RESERVED = {"json", "help", "arrow"}


def flags(options: Mapping[str, Option]) -> list[str]:
    words: list[str] = []
    for keyword, option in options.items():
        name = keyword.removesuffix("_").replace("_", "-")
        if name in RESERVED or not re.fullmatch(r"[a-z][a-z0-9-]*", name):
            raise TypeError(f"{keyword!r} is not an option")
        if option is None:
            continue

        values = option if isinstance(option, list | tuple) else [option]
        if not values:
            raise ValueError(f"{keyword} is an empty list: give a value, or None for the default")
        words.extend(f"--{name}={spell(keyword, value)}" for value in values)
    return words


def spell(keyword: str, value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, int | float):
        return str(value)
    raise TypeError(f"{keyword} cannot be a {type(value).__name__}: give text, a path, a number, a time or a list")
