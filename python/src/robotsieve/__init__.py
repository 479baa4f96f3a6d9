"""Takes the pages whose owners refused AI training out of a web corpus, by way of the binary that it carries."""

from typing import TYPE_CHECKING

from robotsieve._errors import ChangedError, Error
from robotsieve._jobs import estimate, fetch, run

if TYPE_CHECKING:
    from robotsieve._sieve import Sieve

__all__ = ["ChangedError", "Error", "Sieve", "estimate", "fetch", "run"]


def __getattr__(name: str) -> "type[Sieve]":
    """Loads pyarrow only for a Sieve, so that the command filter starts quickly."""
    if name != "Sieve":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    from robotsieve._sieve import Sieve

    return Sieve
