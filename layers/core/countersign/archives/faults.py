"""Refuse an archive, saying what is wrong with it and where."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import DataError, IntegrityError
from psycopg.errors import ForeignKeyViolation, UniqueViolation
from pydantic import ValidationError

from countersign.errors import Invalid, explain
from countersign.messages import _


class Fault(Exception):
    """Something in an archive that no export writes. `reason` is a message that ends with no full stop."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def damaged() -> Invalid:
    return Invalid("invalid_archive", _("The file is not an archive, or it was damaged or cut short."))


def refusal(fault: Exception, part: str, line: int | None = None) -> Invalid:
    reason = _reason(fault)
    if line is None:
        message = _("The archive cannot be restored. In {part}: {reason}.", part=part, reason=reason)
        return Invalid("invalid_archive", message, part=part)
    message = _(
        "The archive cannot be restored. In {part}, line {line}: {reason}.",
        part=part,
        line=line,
        reason=reason,
    )
    return Invalid("invalid_archive", message, part=part, line=line)


@contextmanager
def within(part: str, line: int | None = None) -> Iterator[None]:
    """Blame this place for the block's faults, and for the rows that the database refuses in it."""
    try:
        yield
    except (Fault, ValidationError, IntegrityError, DataError) as fault:
        raise refusal(fault, part, line) from None


def dangling(missing: object) -> Fault:
    return Fault(_("it refers to {id}, which the archive does not hold", id=str(missing)[:80]))


def repeated() -> Fault:
    return Fault(_("an id, a name or a number is there twice"))


def _reason(fault: Exception) -> str:
    match fault:
        case Fault():
            return fault.reason
        case ValidationError():
            errors = fault.errors()
            if unknown := [error["loc"][-1] for error in errors if error["type"] == "extra_forbidden"]:
                return unknown_to_this_release(unknown[0]).reason
            if errors[0]["type"] == "json_invalid":
                return _("it is not valid JSON")
            return explain(errors)
        case UniqueViolation():
            return repeated().reason
        case ForeignKeyViolation():
            return _("it refers to something that the archive does not hold")
    return _("it holds a value that cannot be stored")


def unknown_to_this_release(name: object) -> Fault:
    return Fault(_("this release does not know {name}, which may come from a later one", name=str(name)[:80]))
