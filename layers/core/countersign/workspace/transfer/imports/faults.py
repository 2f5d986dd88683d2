"""Every problem of an import, each with its place, so that one refusal can list them all."""

from bisect import insort
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from countersign.errors import Forbidden, Invalid, Problem
from countersign.messages import _, joined, ngettext, translate
from countersign.text import shorten

MAX_LISTED = 100
MAX_REASON = 300  # characters that are kept for each bad row


class RowError(BaseModel):
    row: int
    column: str | None
    message: str
    source: str | None = Field(default=None, exclude_if=lambda source: source is None)  # of several


@dataclass(frozen=True)
class _Fault:
    row: int
    column: str | None
    problem: Problem
    fatal: bool


class Faults:
    """The faults of one table. It counts them all, and keeps the first."""

    def __init__(self, language: str, source: str | None) -> None:
        """`source` names the table, where an import has several."""
        self._language, self.source = language, source
        self._first: list[_Fault] = []
        self.count = 0
        self.fatal = False
        self.reasons: dict[int, str] = {}  # by bad row

    def add(self, row: int, column: str | None, problem: Problem) -> None:
        """Note what is wrong with one row, which can be skipped."""
        self._keep(_Fault(row, column, problem, fatal=False))
        if len(said := self.reasons.get(row, "")) < MAX_REASON:
            self.reasons[row] = shorten(f"{said} {problem.message_in(self._language)}".strip(), MAX_REASON)

    def stop(self, row: int, column: str | None, problem: Problem) -> None:
        """Note what is wrong with a whole column. The rest is still checked, but nothing can be imported."""
        self.fatal = True
        self._keep(_Fault(row, column, problem, fatal=True))

    def errors(self) -> list[RowError]:
        source = self.source and translate(self.source, self._language)
        return [
            RowError(
                row=fault.row,
                column=fault.column,
                message=fault.problem.message_in(self._language),
                source=source,
            )
            for fault in self._first
        ]

    def problems(self) -> list[Problem]:
        """Return the first faults, each as an error that names its place."""
        return [in_source(self.source, in_row(fault.row, fault.problem)) for fault in self._first]

    def _keep(self, fault: _Fault) -> None:
        self.count += 1
        insort(self._first, fault, key=lambda kept: (not kept.fatal, kept.row))
        del self._first[MAX_LISTED:]


def summary(tables: list[Faults]) -> dict[str, Any]:
    errors = [error for faults in tables for error in faults.errors()]
    return {
        "errors": [error.model_dump() for error in errors[:MAX_LISTED]],
        "error_count": sum(faults.count for faults in tables),
    }


def refusal(tables: list[Faults]) -> Problem:
    """Return the first fault as an error, with all of them in its details."""
    worst = next(
        (faults for faults in tables if faults.fatal), next(faults for faults in tables if faults.count)
    )
    problem = worst.problems()[0]
    problem.details |= summary(tables)
    if more := problem.details["error_count"] - 1:
        others = ngettext("There is {count:,} more problem.", "There are {count:,} more problems.", more)
        problem = _reworded(problem, joined([problem.message, others]))
    if not worst.fatal:
        problem.advice = (
            f'{problem.advice or ""} To import only the good rows, pass on_error: "skip".'.strip()
        )
    return problem


def bad_row(row: int, fault: str, code: str = "invalid_file", **details: Any) -> Problem:
    """Return an error that names the row in which the fault lies."""
    return in_row(row, Invalid(code, fault, **details))


def in_row(row: int, problem: Problem) -> Problem:
    kind = Forbidden if isinstance(problem, Forbidden) else Invalid
    located = kind(
        problem.code, _("Row {row}: {fault}", row=row, fault=problem.message), **problem.details, row=row
    )
    located.advice = problem.advice
    return located


def in_source(source: str | None, problem: Problem) -> Problem:
    if source is None:
        return problem
    return _reworded(
        problem, _("{source}: {fault}", source=source, fault=problem.message), source=str(source)
    )


def _reworded(problem: Problem, message: str, **details: Any) -> Problem:
    problem.message, problem.args = message, (message,)
    problem.details |= details
    return problem
