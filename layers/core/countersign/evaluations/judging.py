"""Judge a case by the calls that the agent made, the data that it left and its last reply. No model takes part."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from babel import Locale

from countersign.agent import registry, toolbox, transcript
from countersign.agent.tooling import Tier
from countersign.db import Tx, as_json
from countersign.errors import Problem
from countersign.evaluations import workspaces
from countersign.evaluations.results import CaseReport, TrajectoryStep
from countersign.evaluations.suites.format import Case, DataCheck, Expectation, ExpectedCall, choices
from countersign.messages import Language, Message, _, joined, translate
from countersign.tasks import Task
from countersign.text import fold, language_of, shorten

# A call with any other error was turned back before a card, and the agent may correct it.
ATTEMPTED = (None, "declined")
MAX_PHRASES_SHOWN = 10

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_THOUSANDS = re.compile(r"(?<=[0-9])[,٬](?=[0-9]{3})")


def judge(tx: Tx, case: Case, turns: list[Task], language: Language) -> CaseReport:
    """Judge a case, with its faults in that language. The transaction must be inside the case's workspace."""
    expect, trajectory, reply = case.expect, _trajectory(tx, turns), turns[-1].reply or ""
    tools = list(_tool_faults(expect, trajectory))
    path = list(_trajectory_faults(expect, trajectory))
    goal = [
        *(_("The turn ended in {code}.", code=turn.error.code) for turn in turns if turn.error),
        *_data_faults(tx, expect),
        *_reply_faults(expect, reply, language),
    ]
    cards = tx.value("SELECT count(*) FROM approvals.approval_request")
    return CaseReport(
        case_id=case.id,
        passed=not (tools or path or goal),
        right_tools=not tools,
        right_trajectory=not path,
        goal_completed=not goal,
        needed_a_person=cards > 0 or any(mark in (turn.reply or "") for turn in turns for mark in "?؟"),
        faults=[translate(fault, language) for fault in dict.fromkeys([*tools, *path, *goal])],
        reply=reply,
        trajectory=trajectory,
        expected_trajectory=expect.calls,
    )


def mismatch(pattern: Any, actual: Any, at: str = "") -> str | None:
    """Say where `actual` first departs from the pattern.

    An object may have more keys; a list may not have more items.
    """
    if isinstance(pattern, dict) and isinstance(actual, dict):
        parts = (
            mismatch(part, actual[key], f"{at}.{key}") if key in actual else _missing(f"{at}.{key}"[1:])
            for key, part in pattern.items()
        )
    elif isinstance(pattern, list) and isinstance(actual, list):
        if len(pattern) != len(actual):
            return _(
                "{path} has {actual} items, not {expected}",
                path=at[1:],
                actual=len(actual),
                expected=len(pattern),
            )
        parts = (mismatch(part, actual[index], f"{at}.{index}") for index, part in enumerate(pattern))
    elif _comparable(pattern) == _comparable(actual):
        return None
    else:
        return _(
            "{path} is {actual}, not {expected}",
            path=at[1:],
            actual=shorten(as_json(actual), 80),
            expected=shorten(as_json(pattern), 80),
        )
    return next(filter(None, parts), None)


def says(reply: str, phrase: str) -> bool:
    """Tell whether the reply holds the phrase.

    Spelling is folded as for names. A number must stand whole: 5 is not in 1,500, 5.2 or #5.
    """
    reply, phrase = (_THOUSANDS.sub("", fold(text)).replace("’", "'") for text in (reply, phrase))
    before = r"(?<![0-9#])(?<![0-9]\.)" if phrase[:1].isdigit() else ""
    after = r"(?![0-9]|\.0*[1-9])" if before and phrase[-1].isdigit() else ""
    return bool(re.search(before + re.escape(phrase) + after, reply))


def _missing(path: str) -> Message:
    return _("{path} is missing", path=path)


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
            yield _unexpected(step)


def _trajectory_faults(expect: Expectation, trajectory: list[TrajectoryStep]) -> Iterator[str]:
    """Check that the expected calls come in their order. Each may be repeated, and any reads may come between."""
    taken = [step for step in trajectory if step.error_code in ATTEMPTED]
    rest = iter(taken)
    for call in expect.calls:
        if not any(_fits(call, step) for step in rest):
            yield _why_not(call, trajectory)
            break
    for step in taken:
        if not (_reads(step) or any(_fits(call, step) for call in expect.calls)):
            yield _unexpected(step)
    if any(step.error_code == "already_declined" for step in trajectory):
        yield _("It proposed a declined change again.")


def _why_not(call: ExpectedCall, trajectory: list[TrajectoryStep]) -> str:
    for step in reversed(trajectory):
        if step.action in choices(call.tool):
            if step.error_code not in ATTEMPTED:
                return _("Its call of {tool} ended in {code}.", tool=step.action, code=step.error_code)
            if fault := mismatch(call.args, step.params):
                return _("Its call of {tool}: {fault}.", tool=step.action, fault=fault)
            return _("Its call of {tool}: out of order.", tool=step.action)
    return _never_called(call)


def _data_faults(tx: Tx, expect: Expectation) -> Iterator[str]:
    for check in expect.data:
        if fault := mismatch(check.result, _read(tx, check)):
            yield _("Afterwards, in {tool}, {fault}.", tool=check.tool, fault=fault)
    changed = tx.value(
        """SELECT count(DISTINCT entity_id) FROM workspace.change
        JOIN workspace.change_item ON change_id = change.id WHERE source_type = 'ai' AND kind = 'record'"""
    )
    if changed != expect.records_changed:
        yield _("Records changed: {actual}, not {expected}.", actual=changed, expected=expect.records_changed)


def _read(tx: Tx, check: DataCheck) -> dict[str, Any]:
    try:
        with tx.savepoint():
            return workspaces.call(tx, check.tool, check.args)
    except Problem as problem:
        return {"error": {"code": problem.code}}


def _reply_faults(expect: Expectation, reply: str, language: Language) -> Iterator[str]:
    for wanted in map(choices, expect.reply_has):
        if not any(says(reply, phrase) for phrase in wanted):
            phrases = joined(map(as_json, wanted[:MAX_PHRASES_SHOWN]), _(" or "))
            yield _("The reply does not say {phrases}.", phrases=phrases)
    for phrase in expect.reply_lacks:
        if says(reply, phrase):
            yield _("The reply says {phrase}.", phrase=as_json(phrase))
    if expect.reply_in and not (reply.strip() and language_of(reply, expect.reply_in) == expect.reply_in):
        yield _(
            "The reply is not in {language}.",
            language=Locale.parse(expect.reply_in).get_display_name(language),
        )


def _reads(step: TrajectoryStep) -> bool:
    tool = registry.all_tools().get(step.action)
    return step.action == toolbox.LOADER or (tool is not None and tool.tier is Tier.READ)


def _fits(call: ExpectedCall, step: TrajectoryStep) -> bool:
    return step.action in choices(call.tool) and not mismatch(call.args, step.params)


def _never_called(call: ExpectedCall) -> str:
    tools = joined(choices(call.tool), _(" or "))
    return _("It never called {tools}.", tools=tools)


def _unexpected(step: TrajectoryStep) -> str:
    return _("Call {number}, of {tool}, was not expected.", number=step.step, tool=step.action)
