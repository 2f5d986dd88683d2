"""The one family of errors that reaches clients and the model. docs/reference/errors.md lists every code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from countersign.messages import Message, _, joined, ngettext, translate

MAX_FAULTS = 10


class ErrorBody(BaseModel):
    code: str
    message: str
    details: dict[str, Any] | None = None
    advice: str | None = Field(default=None, exclude_if=lambda advice: advice is None)


class Problem(Exception):
    """An error with a stable code.

    `message` is a sentence for people, made with `messages._`. `details` holds what a form needs.
    """

    status = 500
    advice: str | None = None
    arabic: str | None = None

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def in_arabic(self, message: str) -> Self:
        """Give the Arabic of a custom tool's message, which no catalog holds."""
        self.arabic = message
        return self

    def advising(self, advice: str) -> Self:
        """Add what a model or a program can do about it, such as which argument to pass. Always in English."""
        self.advice = advice
        return self

    def reword(self, language: str) -> Self:
        """Translate the problem in place, for when it is stored and will be shown as it is."""
        body = self.body_in(language)
        self.message, self.details, self.arabic = body.message, body.details or {}, None
        return self

    @property
    def body(self) -> ErrorBody:
        return self.body_in("en")

    def message_in(self, language: str) -> str:
        return self.arabic if language == "ar" and self.arabic else translate(self.message, language)

    def body_in(self, language: str) -> ErrorBody:
        """Return the error as a client gets it. A translated one keeps its English in `details.english`."""
        message = self.message_in(language)
        details = self.details if message == self.message else {**self.details, "english": str(self.message)}
        return ErrorBody(code=self.code, message=message, details=details or None, advice=self.advice)


class Malformed(Problem):
    status = 400


class Unauthenticated(Problem):
    status = 401


class Unaffordable(Problem):
    status = 402


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class WrongMethod(Problem):
    status = 405


class Conflict(Problem):
    status = 409


class Gone(Problem):
    status = 410


class TooLarge(Problem):
    status = 413


class Unsupported(Problem):
    status = 415


class Invalid(Problem):
    status = 422


class Throttled(Problem):
    status = 429


class Unavailable(Problem):
    status = 503


@contextmanager
def worded_in(language: str) -> Iterator[None]:
    """Translate a problem that leaves the block. This is for custom tools: the API translates every error itself."""
    try:
        yield
    except Problem as problem:
        problem.reword(language)
        raise


def with_status(status: int) -> type[Problem]:
    return next(kind for kind in Problem.__subclasses__() if kind.status == status)


def invalid_input(code: str, errors: ValidationError | list[ErrorDetails]) -> Invalid:
    """Turn pydantic's errors into a problem. `details.inputs` tells a form which of its fields to mark."""
    inputs = [
        {"path": _path(error), "fault": error["type"], **_limit(error)} for error in _first_faults(errors)
    ]
    return Invalid(code, _("{faults}.", faults=explain(errors)), inputs=inputs)


def explain(errors: ValidationError | list[ErrorDetails]) -> Message:
    """Name each bad input and its fault, without echoing its value."""
    faults = [
        _("{path}: {fault}", path=_path(error) or _("input"), fault=_fault(error))
        for error in _first_faults(errors)
    ]
    return joined(faults, _("; "))


def _first_faults(errors: ValidationError | list[ErrorDetails]) -> list[ErrorDetails]:
    return (errors.errors() if isinstance(errors, ValidationError) else errors)[:MAX_FAULTS]


def _path(error: ErrorDetails) -> str:
    return ".".join(map(str, error["loc"]))[:200]


def _limit(error: ErrorDetails) -> dict[str, int]:
    """Return the bound that the input passed, if it has one."""
    bounds = (error.get("ctx", {}).get(key) for key in ("min_length", "max_length", "gt", "ge", "lt", "le"))
    return next(({"limit": bound} for bound in bounds if isinstance(bound, int)), {})


def _fault(error: ErrorDetails) -> str:
    """Say what pydantic found as a message. A validator of ours raises `ValueError(_("..."))`."""
    context = error.get("ctx", {})
    match error["type"], context:
        case "value_error", {"error": ValueError(args=[Message() as message])}:
            return message
        case (("literal_error" | "enum"), {"expected": expected}):
            choices = joined(expected.rsplit(" or ", 1), _(" or "))
            return _("Input should be {choices}", choices=choices)
        case "greater_than", {"gt": limit}:
            return _("Input should be greater than {limit}", limit=limit)
        case "greater_than_equal", {"ge": limit}:
            return _("Input should be greater than or equal to {limit}", limit=limit)
        case "less_than", {"lt": limit}:
            return _("Input should be less than {limit}", limit=limit)
        case "less_than_equal", {"le": limit}:
            return _("Input should be less than or equal to {limit}", limit=limit)
        case "string_too_short", {"min_length": count}:
            return ngettext(
                "String should have at least {count} character",
                "String should have at least {count} characters",
                count,
            )
        case "string_too_long", {"max_length": count}:
            return ngettext(
                "String should have at most {count} character",
                "String should have at most {count} characters",
                count,
            )
        case "too_short", {"min_length": count}:
            return ngettext(
                "Input should have at least {count} item", "Input should have at least {count} items", count
            )
        case "too_long", {"max_length": count}:
            return ngettext(
                "Input should have at most {count} item", "Input should have at most {count} items", count
            )
        case "string_pattern_mismatch", {"pattern": pattern}:
            return _("String should match pattern '{pattern}'", pattern=pattern)
    for kinds, message in _PLAIN_FAULTS.items():
        if error["type"] in kinds.split():
            return message
    return error["msg"].removeprefix("Value error, ")


# By pydantic's names for the kinds of error.
_PLAIN_FAULTS = {
    "missing": _("Field required"),
    "extra_forbidden": _("Extra inputs are not permitted"),
    "string_type string_unicode": _("Input should be a valid string"),
    "int_type int_parsing int_parsing_size int_from_float": _("Input should be a valid integer"),
    "float_type float_parsing decimal_type decimal_parsing finite_number": _(
        "Input should be a valid number"
    ),
    "bool_type bool_parsing": _("Input should be true or false"),
    "list_type tuple_type set_type frozen_set_type": _("Input should be a valid list"),
    "dict_type model_type model_attributes_type": _("Input should be a valid dictionary"),
    "uuid_type uuid_parsing": _("Input should be a valid UUID"),
    "date_type date_parsing date_from_datetime_parsing date_from_datetime_inexact": _(
        "Input should be a valid date, such as 2030-01-31"
    ),
    "datetime_type datetime_parsing datetime_from_date_parsing": _(
        "Input should be a valid date and time, such as 2030-01-31T09:00:00Z"
    ),
    "timezone_aware": _("Input should have a time zone"),
}
