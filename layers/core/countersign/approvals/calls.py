"""Run one call of a tool behind the guard. Previews, approved writes and direct edits all come here."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from psycopg.errors import UniqueViolation

from countersign.approvals import confinement, guard
from countersign.approvals.intents import WriteIntent
from countersign.approvals.rules import judging, samples
from countersign.approvals.tools import Tier, Tool
from countersign.db import Tx
from countersign.errors import Conflict
from countersign.governance import rollbacks
from countersign.messages import _
from countersign.tasks import Task, invocations
from countersign.workspace import computed, outside
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import locks, long_work, progress
from countersign.workspace.drafts import Difference, Draft
from countersign.workspace.history import previews
from countersign.workspace.records import required_links
from countersign.workspace.structure import Rule, lock_structure


@dataclass(frozen=True)
class Written:
    tool: Tool
    args: dict[str, Any]
    draft: Draft
    result: dict[str, Any]
    held_by: list[Rule]  # whoever commits it must first have these rules' signatures
    held_records: list[Difference]

    @property
    def deletes(self) -> int:
        return max(self.draft.deleted_records, int(self.tool.action == "delete"))

    def intent(self, call_id: str) -> WriteIntent:
        assert self.tool.action
        return WriteIntent(
            call_id=call_id,
            tool=self.tool.name,
            action=self.tool.action,
            tier="DANGER" if self.tool.tier is Tier.DANGER else "WRITE",
            label=self.draft.label or self.tool.name,
            object_slug=self.draft.subject.slug if self.draft.subject else None,
            args=self.args,
            preview=self.draft.preview.model_copy(
                update={"changes": [*self.draft.preview.changes, *self.held_records]}
            ),
        )


def read(workspace: Workspace, tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
    assert tool.tier is Tier.READ
    args = tool.parse(given)
    guard.authorize(workspace, tool, args)
    return tool.run(workspace, args).model_dump(mode="json")


def write(
    workspace: Workspace,
    tool: Tool,
    given: dict[str, Any],
    *,
    change_id: UUID,
    pins: dict[str, Any],
    task: Task | None = None,
) -> Written:
    """Make the change and enter it in the history, as the task's or else the caller's own.

    If it raises, nothing of it remains.
    """
    args = tool.parse(given)
    guard.authorize(workspace, tool, args)
    draft = Draft(workspace, change_id, pins)
    draft.restructures, draft.fixed_in_advance = tool.restructures, bool(task and task.input.saved_calls)
    entities = dict(workspace.structure.by_id)

    def announce_if_long(size: progress.Size) -> None:
        if size.is_long:
            long_work.announce(workspace.tx, tool.name, draft.first_held)

    try:
        with workspace.tx.savepoint(), progress.sizing(announce_if_long):
            locks.take_in_order(workspace.tx, [locks.on_rules(exclusive=False)])
            result = tool.run(draft, args)
            computed.settle(draft)
            required_links.check(draft)
            if draft.preview.effect:
                assert tool.sends, "A tool that calls draft.send must name its delivery, with sends=."
                outside.queue(draft, tool.name)
            previews.finish(draft, tool.shows)
            if task and task.input.target_object_id:
                confinement.check(draft, task.input.target_object_id)
            if draft.undoes and draft.change:
                lock_structure(workspace.tx, exclusive=True)  # an incident may be being opened about it
                rollbacks.record(draft)
            draft.close(tool.name, "ai" if task and task.kind != "job" else "user", task.id if task else None)
            _send_after_commit(workspace.tx)
            held_by = judging.holding(draft, tool.name)
            held_records = list(samples.rows(draft, tool.name, held_by))
    except Exception as error:
        workspace.structure.by_id = entities
        if isinstance(error, UniqueViolation):
            raise Conflict("duplicate_value", _("Someone else has just taken this name or value.")) from None
        raise
    return Written(tool, given, draft, result.model_dump(mode="json"), held_by, held_records)


def _send_after_commit(tx: Tx) -> None:
    """Start a sender if the change has an effect, or a webhook wants to hear of it."""
    asked = tx.later("SELECT platform.needs_sender() AS needed")

    def start() -> None:
        if asked.get()[0]["needed"]:
            invocations.start_sender()

    tx.after_commit(start)
