from typing import Any

Summary = dict[str, Any]  # as the command prints it with --json


class Error(RuntimeError):
    """The binary failed, or died.

    status is its exit status, or minus the signal that ended it. summary is the result that it printed all the same,
    as it does when a threshold fails.
    """

    def __init__(self, message: str, status: int | None = None, summary: Summary | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.summary = summary


class ChangedError(Error):
    """The index or the policy is no longer the one that a Sieve was made with."""
