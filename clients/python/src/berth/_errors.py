"""The exceptions."""

from collections.abc import Sequence
from typing import Any


class Error(Exception):
    """A failure of a call, or of some of its items.

    Attributes:
        message: The cause and the way out, for people.
        reason: An ErrorReason without its prefix, such as "POD_EXISTS". Empty if the server gave none.
        code: The gRPC status, such as "ALREADY_EXISTS".
        field: For invalid input, the path of the field within the item.
        retry_after: With OVERLOADED, the seconds that the server asked for.
        results: From a write, the outcome of each item that was answered, in order: what the write would
            have returned for it, or its ItemError. A pod whose call was not answered has None, if a later one was.
    """

    code = "UNKNOWN"

    def __init__(self, message: str, *, code: str = "", reason: str = "", field: str = "") -> None:
        super().__init__(message)
        self.message, self.code, self.reason, self.field = message, code or self.code, reason, field
        self.retry_after = 0.0
        self.results: Sequence[Any] = ()

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class UnavailableError(Error):
    """No server answered. A write may or may not have happened."""

    code = "UNAVAILABLE"


class DeadlineError(Error):
    """The timeout passed. A write may or may not have happened."""

    code = "DEADLINE_EXCEEDED"


class ClosedError(Error):
    """The client, or this part of it, has been closed."""

    code = "CANCELLED"


class ItemError(Error):
    """The server refused one item.

    Attributes:
        item: The message that was sent.
        result: The server's whole answer to it, if there was one.
    """

    item: Any = None
    result: Any = None


class NoNodeFitsError(ItemError):
    """No node had room for the pod while it waited. The message says why not."""


class BatchError(ItemError):
    """The server refused some items of a write, and applied the others. Its attributes describe the first."""

    @property
    def errors(self) -> dict[int, ItemError]:
        """The refusals, by the index of their items."""
        return {i: result for i, result in enumerate(self.results) if isinstance(result, ItemError)}

    def __str__(self) -> str:
        if len(self.results) == 1:
            return super().__str__()
        errors = self.errors
        return f"{len(errors)} of {len(self.results)} items refused; item {min(errors)}: {super().__str__()}"
