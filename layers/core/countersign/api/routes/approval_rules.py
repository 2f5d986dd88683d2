from datetime import UTC, datetime
from typing import Annotated

from fastapi import Path

from countersign.agent import registry
from countersign.approvals.rules import editing
from countersign.approvals.rules.editing import NewRule, ShownRule
from countersign.conversations import countersigning
from countersign.identity import audit
from countersign.identity.audit import Author
from countersign.routing.requests import Page, SignedIn, acting, new_router
from countersign.workspace import names
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import contention
from countersign.workspace.names import Name
from countersign.workspace.structure import Rule

router = new_router("approval rules", "/approval-rules")

RuleName = Annotated[Name, Path()]


@router.get("")
def list_rules(session: SignedIn) -> Page[ShownRule]:
    """All of them for a caller with workspace.manage, and for anyone else those on what they may read."""
    with acting(session) as (tx, caller):
        return Page(items=editing.visible(Workspace(tx, caller, datetime.now(UTC))))


@router.put("/{name}")
def save_rule(session: SignedIn, name: RuleName, body: NewRule) -> ShownRule:
    """Create the rule, or replace the one of this name. It also holds cards that are already waiting."""
    with acting(session, "workspace.manage") as (tx, caller):
        tx.after_commit(lambda: countersigning.reconsider_all(session.tenant_id))
        return contention.run(tx, caller, lambda opened: _save(opened, name, body))


@router.delete("/{name}")
def delete_rule(session: SignedIn, name: RuleName) -> ShownRule:
    """A card that only this rule held, and that its requester has approved, now runs."""
    with acting(session, "workspace.manage") as (tx, caller):
        tx.after_commit(lambda: countersigning.reconsider_all(session.tenant_id))
        return contention.run(tx, caller, lambda opened: _delete(opened, name))


def _save(workspace: Workspace, name: str, body: NewRule) -> ShownRule:
    replaced = names.matching(name, workspace.structure.live(Rule))
    before = editing.shown(workspace, replaced[0]) if replaced else None
    saved = editing.save(workspace, name, body, registry.all_tools())
    after = editing.shown(workspace, saved)
    if replaced and replaced[0].scope != saved.scope:
        workspace.tx.after_commit(lambda: countersigning.try_again(workspace.caller.tenant.id, saved.id))
    audit.record(workspace.tx, Author.of_member(workspace.caller), "rule", after.name, before, after)
    return after


def _delete(workspace: Workspace, name: str) -> ShownRule:
    before = editing.shown(workspace, editing.delete(workspace, name))
    audit.record(workspace.tx, Author.of_member(workspace.caller), "rule", before.name, before, None)
    return before
