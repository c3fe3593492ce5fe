"""Turns what the server says into exceptions."""

from typing import Any

from google.protobuf import any_pb2, duration_pb2, empty_pb2, unknown_fields

from berth import pb
from berth._errors import DeadlineError, Error, ItemError, NoNodeFitsError, UnavailableError

_CODES = (
    *("OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS"),
    *("PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE"),
    *("UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"),
)
_REASONS = {number: name.removeprefix("ERROR_REASON_") for name, number in pb.ErrorReason.items() if number}
_KINDS = {kind.code: kind for kind in (UnavailableError, DeadlineError)}


def item_error(refusal: pb.ItemError, item: object = None, result: object = None) -> ItemError:
    kind = NoNodeFitsError if refusal.reason == pb.ERROR_REASON_NO_NODE_FITS else ItemError
    code = _CODES[refusal.code] if 0 <= refusal.code < len(_CODES) else ""
    error = kind(refusal.message, code=code, reason=_REASONS.get(refusal.reason, ""), field=refusal.field)
    error.item, error.result = item, result
    return error


def call_error(code: str, message: str, status: bytes) -> Error:
    """Return the error of a call, given its encoded google.rpc.Status."""
    error = _KINDS.get(code, Error)(message, code=code)
    for detail in map(any_pb2.Any.FromString, _field(status, 3)):
        match detail.type_url.rpartition("/")[2]:
            case "google.rpc.ErrorInfo" if _field(detail.value, 2) == [b"berth"]:
                error.reason = b"".join(_field(detail.value, 1)).decode()
            case "google.rpc.BadRequest" if violations := _field(detail.value, 1):
                error.field = b"".join(_field(violations[0], 1)).decode()
                error.message = error.message.removeprefix(f"{error.field}: ")
            case "google.rpc.RetryInfo":
                delay = duration_pb2.Duration.FromString(b"".join(_field(detail.value, 1)))
                error.retry_after = delay.ToNanoseconds() / 1e9
    return error


def is_overload(error: Error) -> bool:
    return error.reason == "OVERLOADED"


def is_break(error: Error) -> bool:
    """Whether a stream that ended so is worth opening again."""
    return isinstance(error, UnavailableError) or is_overload(error)


def _field(encoded: bytes, number: int) -> list[Any]:
    # Reading a few fields by number spares users a dependency, and the narrow protobuf range that it has.
    fields: Any = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(encoded))
    return [field.data for field in fields if field.field_number == number]
