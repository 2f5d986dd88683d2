"""Judge a case by the calls that the agent made, the data that it left and its last reply. No model takes part."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from countersign.agent import registry, toolbox, transcript
from countersign.agent.tooling import Tier
from countersign.db import Tx, as_json
from countersign.errors import Problem
from countersign.evaluations import workspaces
from countersign.evaluations.results import CaseReport, TrajectoryStep
from countersign.evaluations.suites.format import Case, DataCheck, Expectation, ExpectedCall, choices
from countersign.tasks import Task
from countersign.text import fold, language_of, shorten

# A call with any other error was turned back before a card, and the agent may correct it.
REACHED_FOR = (None, "declined")

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_THOUSANDS = re.compile(r"(?<=[0-9])[,٬](?=[0-9]{3})")


def judge(tx: Tx, case: Case, turns: list[Task]) -> CaseReport:
    """In the case's workspace."""
    expect, trajectory, reply = case.expect, _trajectory(tx, turns), turns[-1].reply or ""
    tools = list(_tool_faults(expect, trajectory))
    path = list(_trajectory_faults(expect, trajectory))
    goal = [
        *(f"The turn ended in {turn.error.code}." for turn in turns if turn.error),
        *_data_faults(tx, expect),
        *_reply_faults(expect, reply),
    ]
    cards = tx.value("SELECT count(*) FROM approvals.approval_request")
    return CaseReport(
        case_id=case.id,
        passed=not (tools or path or goal),
        right_tools=not tools,
        right_trajectory=not path,
        goal_completed=not goal,
        needed_a_person=cards > 0 or any(mark in (turn.reply or "") for turn in turns for mark in "?؟"),
        faults=list(dict.fromkeys([*tools, *path, *goal])),
        reply=reply,
        trajectory=trajectory,
        expected_trajectory=expect.calls,
    )


def mismatch(pattern: Any, actual: Any, at: str = "") -> str | None:
    """Where `actual` first departs from the pattern. An object may have more keys; a list may not have more items."""
    if isinstance(pattern, dict) and isinstance(actual, dict):
        parts = (
            mismatch(part, actual[key], f"{at}.{key}") if key in actual else f"{at}.{key} is missing"[1:]
            for key, part in pattern.items()
        )
    elif isinstance(pattern, list) and isinstance(actual, list):
        if len(pattern) != len(actual):
            return f"{at[1:]} has {len(actual)} items, not {len(pattern)}"
        parts = (mismatch(part, actual[index], f"{at}.{index}") for index, part in enumerate(pattern))
    elif _comparable(pattern) == _comparable(actual):
        return None
    else:
        return f"{at[1:]} is {shorten(as_json(actual), 80)}, not {shorten(as_json(pattern), 80)}"
    return next(filter(None, parts), None)


def says(reply: str, phrase: str) -> bool:
    """Spelling is folded as for names. A number must stand whole: 5 is not in 1,500, 5.2 or #5."""
    reply, phrase = (_THOUSANDS.sub("", fold(text)).replace("’", "'") for text in (reply, phrase))
    before = r"(?<![0-9#])(?<![0-9]\.)" if phrase[:1].isdigit() else ""
    after = r"(?![0-9]|\.0*[1-9])" if before and phrase[-1].isdigit() else ""
    return bool(re.search(before + re.escape(phrase) + after, reply))


def _comparable(value: Any) -> Any:
    if type(value) not in (str, int, float):
        return as_json(value)
    return Decimal(text) if _NUMBER.fullmatch(text := fold(str(value))) else (text,)


def _trajectory(tx: Tx, turns: list[Task]) -> list[TrajectoryStep]:
    calls = [
        (call, step.results[position])
        for log in transcript.load(tx, turns[-1], earlier_turns=len(turns)).values()
        for step in log.steps
        for position, call in enumerate(step.reply.calls, 1)
    ]
    return [
        TrajectoryStep(step=number, action=call.name, params=call.arguments, error_code=result.error_code)
        for number, (call, result) in enumerate(calls, 1)
    ]


def _tool_faults(expect: Expectation, trajectory: list[TrajectoryStep]) -> Iterator[str]:
    allowed = {*expect.may_try, *(name for call in expect.calls for name in choices(call.tool))}
    for call in expect.calls:
        if not any(step.action in choices(call.tool) for step in trajectory):
            yield _never_called(call)
    for step in trajectory:
        if not (_reads(step) or step.action in allowed):
            yield _uncalled_for(step)


def _trajectory_faults(expect: Expectation, trajectory: list[TrajectoryStep]) -> Iterator[str]:
    """The expected calls come in their order. Each may be repeated, and any reads may come between."""
    taken = [step for step in trajectory if step.error_code in REACHED_FOR]
    rest = iter(taken)
    for call in expect.calls:
        if not any(_fits(call, step) for step in rest):
            yield _why_not(call, trajectory)
            break
    for step in taken:
        if not (_reads(step) or any(_fits(call, step) for call in expect.calls)):
            yield _uncalled_for(step)
    if any(step.error_code == "already_declined" for step in trajectory):
        yield "It proposed a declined change again."


def _why_not(call: ExpectedCall, trajectory: list[TrajectoryStep]) -> str:
    for step in reversed(trajectory):
        if step.action in choices(call.tool):
            if step.error_code not in REACHED_FOR:
                return f"Its call of {step.action} ended in {step.error_code}."
            return f"Its call of {step.action}: {mismatch(call.args, step.params) or 'out of order'}."
    return _never_called(call)


def _data_faults(tx: Tx, expect: Expectation) -> Iterator[str]:
    for check in expect.data:
        if fault := mismatch(check.result, _read(tx, check)):
            yield f"Afterwards, in {check.tool}, {fault}."
    changed = tx.value(
        """SELECT count(DISTINCT entity_id) FROM workspace.change
        JOIN workspace.change_item ON change_id = change.id WHERE source_type = 'ai' AND kind = 'record'"""
    )
    if changed != expect.records_changed:
        yield f"Records changed: {changed}, not {expect.records_changed}."


def _read(tx: Tx, check: DataCheck) -> dict[str, Any]:
    try:
        with tx.savepoint():
            return workspaces.call(tx, check.tool, check.args)
    except Problem as problem:
        return {"error": {"code": problem.code}}


def _reply_faults(expect: Expectation, reply: str) -> Iterator[str]:
    for wanted in map(choices, expect.reply_has):
        if not any(says(reply, phrase) for phrase in wanted):
            yield f"The reply does not say {shorten(' or '.join(map(as_json, wanted)), 200)}."
    for phrase in expect.reply_lacks:
        if says(reply, phrase):
            yield f"The reply says {as_json(phrase)}."
    if expect.reply_in and not (reply.strip() and language_of(reply, expect.reply_in) == expect.reply_in):
        yield f"The reply is not in {'Arabic' if expect.reply_in == 'ar' else 'English'}."


def _reads(step: TrajectoryStep) -> bool:
    tool = registry.all_tools().get(step.action)
    return step.action == toolbox.LOADER or (tool is not None and tool.tier is Tier.READ)


def _fits(call: ExpectedCall, step: TrajectoryStep) -> bool:
    return step.action in choices(call.tool) and not mismatch(call.args, step.params)


def _never_called(call: ExpectedCall) -> str:
    return f"It never called {' or '.join(choices(call.tool))}."


def _uncalled_for(step: TrajectoryStep) -> str:
    return f"Call {step.step}, of {step.action}, was not expected."
