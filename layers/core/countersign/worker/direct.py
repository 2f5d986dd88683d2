"""A person calling a tool directly, as on a settings screen: the same checks and history, and no card."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from uuid import UUID, uuid4

from countersign.agent import roster
from countersign.agent.tooling import Tier, Tool
from countersign.approvals import batches, calls
from countersign.approvals.batches import Proposal
from countersign.approvals.calls import Written
from countersign.db import Tx
from countersign.errors import Forbidden
from countersign.governance import kill_switch
from countersign.identity.callers import Caller
from countersign.messages import _, listed
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import contention
from countersign.workspace.schema.refusals import PreviewedRefusal

CALL_ID = "call_1"


class Held(Forbidden):
    """Rules hold the write. It has been made only in the transaction, which must roll it back."""

    def __init__(self, written: Written) -> None:
        rules = [rule.name for rule in written.held_by]
        super().__init__("approval_required", _needs_approval(rules), rules=rules)
        proposal = Proposal(1, CALL_ID, written.tool.name, written.args, written.draft.now)
        self.call = batches.bind(proposal, written)
        self.call.translations = written.draft.translations()


def call(
    tx: Tx, caller: Caller, tool: Tool, args: dict[str, Any], task_id: UUID | None = None
) -> dict[str, Any]:
    """`task_id` is that of the task which would carry the call to its approvers, if it raises `Held`."""
    if tool.tier is Tier.READ:
        return calls.read(Workspace(tx, caller, datetime.now(UTC)), tool, args)
    written = _write(tx, caller, tool, args, task_id)
    if written.held_by:
        raise Held(written)
    return result_of(written)


@contextmanager
def by_key(tx: Tx, key_name: str) -> Iterator[None]:
    """A key's write is a program's, so the history names the key, and the switch that stops proposals stops it.

    The switch is asked last, so that a kill never waits for long work.
    """
    tx.defer("SET LOCAL app.key_name = %(name)s", name=key_name)
    yield
    kill_switch.hold_scopes(tx, roster.UNITS.code)
    kill_switch.admit_message(tx, roster.UNITS.code)
    tx.flush()


def allow_silence(tx: Tx) -> None:
    """For a worker's transaction: reading a large workbook sends the database nothing for a while."""
    tx.defer("SET LOCAL idle_in_transaction_session_timeout = '5min'")


def result_of(written: Written) -> dict[str, Any]:
    """With no card to read, the label is how the caller learns which record a name meant."""
    return {"label": written.draft.label, "warnings": written.draft.preview.warnings} | written.result


def preview(
    tx: Tx, caller: Caller, tool: Tool, args: dict[str, Any], task_id: UUID | None = None
) -> dict[str, Any]:
    if tool.tier is Tier.READ:
        return call(tx, caller, tool, args)
    try:
        with tx.savepoint(keep=False):
            written = _write(tx, caller, tool, args, task_id)
    except PreviewedRefusal as refusal:
        error = refusal.body_in(caller.language).model_dump(mode="json")
        return {"label": refusal.label, **refusal.preview.model_dump(mode="json"), "refusal": error}
    intent = written.intent(CALL_ID)
    shown = {"label": intent.label, **intent.preview.model_dump(mode="json"), **written.draft.report}
    if rules := [rule.name for rule in written.held_by]:
        shown |= {
            "held_by": rules,
            "warnings": [*shown["warnings"], written.draft.translate(_needs_approval(rules))],
        }
    return shown


def _needs_approval(rules: list[str]) -> str:
    return _("This needs approval before it runs: {rules}.", rules=listed(rules))


def _write(tx: Tx, caller: Caller, tool: Tool, args: dict[str, Any], task_id: UUID | None) -> Written:
    change_id = batches.change_id(task_id or uuid4(), step=1, position=1)
    return contention.run(
        tx, caller, lambda workspace: calls.write(workspace, tool, args, change_id=change_id, pins={})
    )
