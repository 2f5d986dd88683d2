"""The one family of errors that reaches clients and the model. docs/reference/errors.md lists every code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from countersign.messages import translate


class ErrorBody(BaseModel):
    code: str
    message: str
    details: dict[str, Any] | None = None
    advice: str | None = Field(default=None, exclude_if=lambda advice: advice is None)


class Problem(Exception):
    """`message` is a sentence for people, made with `messages._`. `details` holds what a form needs."""

    status = 500
    advice: str | None = None
    arabic: str | None = None

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def in_arabic(self, message: str) -> Self:
        """For a person who acts directly. The model is always told in English."""
        self.arabic = message
        return self

    def advising(self, advice: str) -> Self:
        """Add what a model or a program can do about it, such as which argument to pass. Always in English."""
        self.advice = advice
        return self

    @property
    def body(self) -> ErrorBody:
        return self.body_in("en")

    def body_in(self, language: str) -> ErrorBody:
        message = translate(self.message, language)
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
    try:
        yield
    except Problem as problem:
        if language == "ar" and problem.arabic:
            problem.details["english"], problem.message = problem.message, problem.arabic
        elif (translated := translate(problem.message, language)) != problem.message:
            problem.details["english"], problem.message = str(problem.message), translated
        raise


def with_status(status: int) -> type[Problem]:
    return next(kind for kind in Problem.__subclasses__() if kind.status == status)


def explain(errors: ValidationError | list[ErrorDetails]) -> str:
    """Name each bad input and its fault, without echoing its value."""
    found = errors.errors() if isinstance(errors, ValidationError) else errors
    return "; ".join(
        f"{'.'.join(map(str, error['loc']))[:200] or 'input'}: {error['msg'].removeprefix('Value error, ')}"
        for error in found[:10]
    )
