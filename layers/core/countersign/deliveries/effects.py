"""The last checks before a tool's effect is sent, and before a person has it sent again."""

from uuid import UUID

from pydantic import ValidationError

from countersign.agent import registry
from countersign.db import Tx, as_json
from countersign.deliveries import outbox
from countersign.deliveries.outbox import Parcel, Queued
from countersign.errors import Conflict, Forbidden
from countersign.governance import rollbacks
from countersign.identity.callers import Caller, active_caller
from countersign.messages import _
from countersign.workspace.history import log
from countersign.workspace.history.log import Change


def prepare(tx: Tx, effect: Queued) -> Parcel | None:
    """Return the effect as a parcel, unless the kill switch has ended it."""
    # A directive that is being issued is waited for, and the next statement sees it.
    tx.defer("SELECT agents.hold_scopes(agents.scopes_of_change(%(id)s))", id=effect.id)
    row = tx.one(
        """SELECT author.*, tool, (agents.stop_on(agents.scopes_of_change(change.id), %(since)s)).directive
        FROM workspace.change, identity.caller(actor_id) author WHERE change.id = %(id)s""",
        id=effect.id,
        since=effect.queued_at,
    )
    if row["directive"] == "kill":
        tx.defer(
            """UPDATE platform.delivery SET progress = 'stopped', stopped_by = 'kill'
            WHERE id = %(id)s AND progress IN ('queued', 'retrying')""",
            id=effect.id,
        )
        return None
    tool = registry.all_tools().get(row["tool"])
    delivery = tool.sends if tool else None
    outdated = Conflict(
        "tool_changed", _("Its tool has been removed or changed since, so it cannot be sent.")
    )

    def send() -> None:
        active_caller(row)  # nothing is sent for a member who has been suspended
        if not delivery:
            raise outdated
        try:
            payload = delivery.payload.model_validate_json(as_json(effect.content), by_name=True)
        except ValidationError:
            raise outdated from None
        if (
            payload.model_dump(mode="json") != effect.content
        ):  # such as a new field's default, which nobody saw
            raise outdated
        delivery.run(payload, str(effect.id))

    return Parcel(
        send, bool(delivery and delivery.honours_key), row["language"], row["directive"] == "suspend"
    )


def retry(tx: Tx, caller: Caller, change: Change) -> None:
    if not log.may_steer_effect(caller, change):
        raise Forbidden(
            "forbidden", _("Only its author, or a manager of agents, may retry an outside effect.")
        )
    _require_running(tx, change.id)
    outbox.retry(tx, change.id)  # first, because its lock waits for an undo that is about to commit
    undo, redo = rollbacks.reversals(tx, change.id)
    if undo and not redo:
        raise Conflict("not_retryable", _("Its change was undone."))


def _require_running(tx: Tx, change_id: UUID) -> None:
    tx.defer(
        """SELECT agents.hold_scopes(agents.scopes_of_change(%(id)s));
        SELECT agents.require_running(agents.scopes_of_change(%(id)s))""",
        id=change_id,
    )
