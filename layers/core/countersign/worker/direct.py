"""A person calling a tool directly, as on a settings screen: the same checks and history, and no card."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from countersign.agent.tooling import Tier, Tool
from countersign.approvals import calls
from countersign.approvals.calls import Written
from countersign.db import Tx
from countersign.identity.callers import Caller
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import contention
from countersign.workspace.schema.refusals import PreviewedRefusal


def call(tx: Tx, caller: Caller, tool: Tool, args: dict[str, Any]) -> dict[str, Any]:
    if tool.tier is Tier.READ:
        return calls.read(Workspace(tx, caller, datetime.now(UTC)), tool, args)
    written = _write(tx, caller, tool, args)
    # With no card to read, this is how the caller learns which record a name meant.
    return {"label": written.draft.label, "warnings": written.draft.preview.warnings} | written.result


def preview(tx: Tx, caller: Caller, tool: Tool, args: dict[str, Any]) -> dict[str, Any]:
    if tool.tier is Tier.READ:
        return call(tx, caller, tool, args)
    try:
        with tx.savepoint(keep=False):
            intent = _write(tx, caller, tool, args).intent("")
    except PreviewedRefusal as refusal:
        return {"label": refusal.label, **refusal.preview.model_dump(mode="json")}
    return {"label": intent.label, **intent.preview.model_dump(mode="json")}


def _write(tx: Tx, caller: Caller, tool: Tool, args: dict[str, Any]) -> Written:
    return contention.run(
        tx, caller, lambda workspace: calls.write(workspace, tool, args, change_id=uuid4(), pins={})
    )
