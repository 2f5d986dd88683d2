"""Decide which of a reply's calls go on a card. Nobody is asked to approve what cannot run."""

from typing import Any

from pydantic import BaseModel

from countersign.agent import arguments, executions, registry, results, roster, toolbox, transcript
from countersign.agent.run import Run, principal
from countersign.agent.transcript import Step
from countersign.approvals import batches, guard, repeats
from countersign.approvals.batches import Outcomes, Proposal
from countersign.approvals.cards import BoundCall, Card
from countersign.db import as_json, transaction
from countersign.errors import Forbidden, Invalid, Problem, TooLarge
from countersign.governance import grants, ledger
from countersign.models.messages import ToolResult
from countersign.settings import settings

MAX_BATCH_BYTES = 2_000_000  # a card carries them, and must fit a reply


class Review(BaseModel):
    step: int
    card: list[BoundCall] = []
    alone: list[BoundCall] = []  # writes that run with no card
    drafts: list[BoundCall] = []  # writes that are only noted on the task
    answered: dict[int, ToolResult] = {}  # calls that need neither a card nor a run


def review(run: Run, step: Step) -> Review:
    """It writes nothing."""
    verdict = Review(step=step.number)
    left = calls_left(run, step)
    oversized = len(as_json(step.reply.calls).encode()) > MAX_BATCH_BYTES
    proposals = []
    for position, call in step.unanswered.items():
        try:
            if len(step.reply.calls) > left:
                raise tool_limit_reached(left - 1)
            if oversized:
                raise TooLarge(
                    "limit_exceeded", f"A batch's arguments may be {MAX_BATCH_BYTES:,} bytes at most."
                )
            if call.fault:
                raise Invalid("invalid_arguments", call.fault)
            if call.name == toolbox.LOADER:
                loaded = toolbox.load(run.task, run.usable_tools, call)
                verdict.answered[position] = transcript.result(call, loaded)
            elif guard.needs_confirmation(tool := roster.find_tool(run.task, call.name)):
                proposals.append(Proposal(position, call.id, call.name, arguments.of_call(tool, call)))
        except Problem as problem:
            verdict.answered[position] = transcript.result(call, problem)
    duties = {one.position: registry.find(one.tool).duty for one in proposals}
    # Taking a call out can undermine a later one, so rehearse until all that remain pass together.
    while proposals:
        with transaction(run.task.tenant_id) as tx:
            outcomes = batches.rehearse(tx, principal(tx, run.task), run.task, step.number, proposals)
            authorities = grants.authorities(tx, run.task, set(duties.values()))
            effective = sorted(outcomes.keys() - _without_effect(outcomes).keys())
            barred = ledger.refusals(tx, run.task, executions.of_calls(run, step, effective))
        bound = [outcome.bound for outcome in outcomes.values() if not isinstance(outcome, Problem)]
        # What the other calls came to may be owed to a refused one, so they are judged without it.
        refusals = _refusals(run, proposals, bound) | barred
        for position, answer in (refusals or _without_effect(outcomes)).items():
            verdict.answered[position] = transcript.result(step.reply.calls[position - 1], answer)
        proposals = [one for one in proposals if one.position not in verdict.answered]
        if refusals:
            continue
        passed = [call for call in bound if call.position not in verdict.answered]
        courses = {call.position: guard.course(call, authorities[duties[call.position]]) for call in passed}
        if drafts := [call for call in passed if courses[call.position] == "draft"]:
            verdict.drafts += drafts
            proposals = [one for one in proposals if courses[one.position] != "draft"]
        elif "card" in courses.values():  # a batch runs whole, so one such call puts all of it on a card
            return verdict.model_copy(update={"card": passed})
        else:
            return verdict.model_copy(update={"alone": passed})
    return verdict


def calls_left(run: Run, step: Step) -> int:
    """Before this step. A batch that was too large counts as one call, so that the model can try a smaller one."""
    left = settings().max_schema_tool_calls
    for earlier in run.log.steps[: step.number - 1]:
        left -= len(earlier.reply.calls) if len(earlier.reply.calls) <= left else 1
    return left


def tool_limit_reached(left: int) -> Problem:
    limit = settings().max_schema_tool_calls
    advice = (
        f"This batch did not run, and {left} are left. import_records adds many records in one call."
        if left > 0
        else "Send a new message to go on."
    )
    return Forbidden("tool_limit", f"A turn may make {limit} tool calls. {advice}")


def too_many_deletes(earlier: list[Card], deletes: int) -> bool:
    """A card counts for what it proposed, or for more if an edit made it so."""
    counted = sum(
        max(sum(call.deletes for call in calls) for calls in (card.proposed, card.approved))
        for card in earlier
        if card.status != "stale"
    )
    return counted + deletes > settings().max_ai_deletes_per_turn


def mass_delete() -> Problem:
    limit = settings().max_ai_deletes_per_turn
    return Forbidden("mass_delete", f"A turn may delete {limit} things at most. Mass deletion is declined.")


def _without_effect(outcomes: Outcomes) -> dict[int, dict[str, Any] | Problem]:
    return {
        position: outcome if isinstance(outcome, Problem) else results.of_write(outcome.written)
        for position, outcome in outcomes.items()
        if isinstance(outcome, Problem) or outcome.written.draft.change is None
    }


def _refusals(run: Run, proposals: list[Proposal], bound: list[BoundCall]) -> dict[int, Problem]:
    """The calls that the turn's own history rules out."""
    cards = list(run.cards.values())
    repeat = Forbidden("already_declined", "The user has already declined or edited this change. Leave it.")
    refusals: dict[int, Problem] = {
        call.position: repeat for call in bound if any(repeats.turned_down(card, call) for card in cards)
    }

    deletes = {one.position: 1 for one in proposals if registry.find(one.tool).action == "delete"}
    deletes |= {call.position: call.deletes for call in bound if call.deletes}
    earlier = (result for step in run.log.steps for result in step.results.values())
    # Once refused, the same request must not pass in smaller batches.
    if any(one.error_code == "mass_delete" for one in earlier) or too_many_deletes(
        cards, sum(deletes.values())
    ):
        refusals |= dict.fromkeys(deletes, mass_delete())
    return refusals
