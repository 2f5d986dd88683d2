"""What a client is told about an error that no rule of ours raised."""

from contextlib import suppress

import psycopg
from psycopg.errors import DeadlockDetected, LockNotAvailable

from countersign.db import deadlines
from countersign.errors import Problem, Unavailable, worded_in
from countersign.logs import count, log_failure
from countersign.workspace.concurrency.long_work import Busy


def as_problem(error: Exception, language: str = "en") -> Problem:
    if isinstance(error, Problem):
        return error
    log_failure("A request failed", error)
    count("RequestsFailed")
    problem = _explained(error)
    with suppress(Problem), worded_in(language):
        raise problem
    return problem


def _explained(error: Exception) -> Problem:
    if isinstance(error, deadlines.Late):
        return Unavailable(
            "request_timeout", "The request ran out of time, and nothing of it was saved. Try again."
        ).in_arabic("انتهت مهلة الطلب، ولم يُحفظ منه شيء. حاول مرة أخرى.")
    if isinstance(error, DeadlockDetected):
        deadlines.note_deadlock()
    if isinstance(error, DeadlockDetected | LockNotAvailable):
        return Busy.unnamed()
    if isinstance(error, psycopg.OperationalError):
        return Unavailable("database_unavailable", "The database could not finish this request. Try again.")
    return Problem("internal_error", "The request failed unexpectedly.")
