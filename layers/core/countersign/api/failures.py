"""What a client is told when a request fails, and in which language."""

import re
from contextlib import suppress

import psycopg
from psycopg.errors import DeadlockDetected, LockNotAvailable

from countersign.db import deadlines
from countersign.errors import ErrorBody, Problem, Unavailable
from countersign.identity.callers import Session
from countersign.logs import count, log_failure
from countersign.messages import LANGUAGES, Language, _
from countersign.workspace.concurrency.long_work import Busy

WEIGHTED_LANGUAGE = re.compile(r"\s*([a-z]+)(?:-[\w-]+)?\s*(?:;\s*q=([01](?:\.\d*)?))?\s*")


def error_body(
    error: Exception, session: Session | None, chosen: str | None = None, accept_language: str = ""
) -> ErrorBody:
    """Word an error for its reader: in the language that they chose, else their own, else their browser's."""
    problem = as_problem(error)
    return problem.body_in(
        _known(chosen) or _own_language(session, problem) or _accepted(accept_language) or "en"
    )


def as_problem(error: Exception) -> Problem:
    """Return a problem as it is. Log any other error, and return what a client may know of it."""
    if isinstance(error, Problem):
        return error
    log_failure("A request failed", error)
    count("RequestsFailed")
    if isinstance(error, deadlines.Late):
        return Unavailable(
            "request_timeout", _("The request ran out of time, and nothing of it was saved. Try again.")
        )
    if isinstance(error, DeadlockDetected):
        deadlines.note_deadlock()
    if isinstance(error, DeadlockDetected | LockNotAvailable):
        return Busy.unnamed()
    if isinstance(error, psycopg.OperationalError):
        return Unavailable(
            "database_unavailable", _("The database could not finish this request. Try again.")
        )
    return Problem("internal_error", _("The request failed unexpectedly."))


def _known(code: str | None) -> Language | None:
    return next((language for language in LANGUAGES if language == code), None)


def _own_language(session: Session | None, problem: Problem) -> Language | None:
    """Bad input is refused before the caller is read, so ask the database, unless it may be what failed."""
    if session and session.language is None and problem.status < 500:
        with suppress(psycopg.Error, deadlines.Late):
            session.read_language()
    return session.language if session else None


def _accepted(header: str) -> Language | None:
    """Return the language that an Accept-Language header ranks highest, of those that there are."""
    wanted = filter(None, map(WEIGHTED_LANGUAGE.fullmatch, header.lower().split(",")))
    weights = [(match[1], float(match[2] or 1)) for match in wanted]
    ranked = sorted(weights, key=lambda pair: -pair[1])
    return next((_known(code) for code, weight in ranked if weight and code in LANGUAGES), None)
